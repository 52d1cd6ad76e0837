#include "core/archive.h"

#include "wire/payloads.h"

namespace lull {

void StoreTasks(const Batch& batch, uint32_t begin, uint32_t end, v1::StoredTasks& stored) {
  stored.set_seat(batch.origin.account->seat->id);
  stored.set_root_queue(batch.origin.root->queue->name);
  stored.set_parent(batch.origin.parent);
  stored.set_index(batch.IndexOf(begin));
  v1::Submit& tasks = *stored.mutable_tasks();
  tasks.set_queue(batch.queue->name);
  tasks.set_priority(batch.priority);
  tasks.set_first_id(batch.first_id + begin);
  v1::Payloads& payloads = *tasks.mutable_tasks();
  payloads.mutable_data()->reserve(batch.DataOf(end - 1).end() - batch.DataOf(begin).begin());
  for (uint32_t at = begin; at < end; ++at) Append(payloads, batch.DataOf(at));
}

void Archive::NoteSubmitted(const Account& account, const v1::Payloads& tasks) {
  if (IsGuest(account.seat->id)) return;
  if (open_for_ != &account || !open_.has_stored_digests()) {
    Seal();
    open_for_ = &account;
    open_.mutable_stored_digests()->set_seat(account.seat->id);
    open_.mutable_stored_digests()->set_queue(account.queue->name);
  }
  v1::StoredDigests& stored = *open_.mutable_stored_digests();
  PayloadReader reader(tasks);
  for (int left = tasks.sizes_size(); left > 0; --left) stored.add_digests(DigestOf(reader.Next()));
}

void Archive::NoteEnded(TaskRef task, const Result& result) {
  const Account* account = task.batch->origin.account;
  if (account == nullptr || IsGuest(account->seat->id)) return;
  if (result.outcome != v1::OUTCOME_DONE) {
    v1::Record record;
    StoreTasks(*task.batch, task.at, task.at + 1, *record.mutable_stored_tasks());
    record.mutable_stored_tasks()->set_cancelled(result.outcome == v1::OUTCOME_CANCELLED);
    record.mutable_stored_tasks()->mutable_reason()->assign(result.data);
    return additions_.retries.Append(record);
  }
  if (open_for_ != account || !open_.has_stored_results() ||
      !HasRoom(open_.stored_results().results(), result)) {
    Seal();
    open_for_ = account;
    open_.mutable_stored_results()->set_seat(account->seat->id);
    open_.mutable_stored_results()->set_queue(account->queue->name);
    open_.mutable_stored_results()->set_parked(true);
  }
  Append(*open_.mutable_stored_results()->mutable_results(), result);
}

void Archive::Seal() {
  if (std::exchange(open_for_, nullptr) != nullptr) additions_.kept.Append(open_);
  open_.Clear();
}

Archive::Additions Archive::TakeAdditions() {
  Seal();
  return std::exchange(additions_, {});
}

}  // namespace lull
