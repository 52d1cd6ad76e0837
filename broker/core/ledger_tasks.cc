// The life of a task: waiting, running, ended.
#include "core/ledger.h"
#include "wire/payloads.h"
#include "wire/text.h"

namespace lull {
namespace {

// A batch is freed with its last task, so these bound what one stuck task can pin.
constexpr uint32_t kBatchTasks = 1024;
constexpr size_t kBatchBytes = 64 << 10;

constexpr size_t kHandOutBytes = 1 << 20;
constexpr size_t kFailuresKept = 5;
constexpr size_t kReasonBytes = 200;

// By outcome.
constexpr std::array kEndings = {v1::Timeline::DONE, v1::Timeline::FAILED, v1::Timeline::CANCELLED};

Queue::Place PlaceOf(Batch& batch) { return {batch.priority, batch.arrival, &batch}; }

void NoteFailure(Queue& queue, const Result& result) {
  auto& failures = queue.latest_failures;
  if (failures.size() == kFailuresKept) failures.erase(failures.begin());
  failures.emplace_back().set_index(result.index);
  failures.back().set_reason(Printable(result.data.substr(0, kReasonBytes)));
}

// Applies `count` to every tally of unfinished tasks that `origin` is part of.
template <class Count>
void Tally(const Origin& origin, Count count) {
  if (origin.account == nullptr) return;
  count(origin.account->unfinished);
  count(origin.account->seat->unfinished);
  if (origin.root != origin.account) count(origin.root->unfinished);
}

}  // namespace

void Ledger::Add(Queue& queue, TaskId first_id, const Origin& origin, double priority,
                 v1::Payloads& payloads) {
  const uint32_t count = payloads.sizes_size();
  Tally(origin, [&](uint64_t& unfinished) { unfinished += count; });
  bytes_ += payloads.data().size() + count * sizeof(Task);

  const uint32_t* sizes = payloads.sizes().data();
  size_t offset = 0;
  for (uint32_t begin = 0, end = 0; begin < count; begin = end) {
    Origin rest = origin;
    if (origin.parent == 0) rest.index += begin;
    Batch& batch = BatchFor(queue, first_id + begin, rest, priority, sizes[begin]);
    const uint32_t at = batch.size();
    const size_t start = batch.data.size();
    size_t bytes = 0;
    do {
      bytes += sizes[end++];
      batch.tasks.push_back({.data_end = static_cast<uint32_t>(start + bytes)});
    } while (end < count && batch.size() < kBatchTasks &&
             start + bytes + sizes[end] <= kBatchBytes);
    if (at == 0 && end - begin == count) {
      batch.data = std::move(*payloads.mutable_data());
    } else {
      batch.data.append(payloads.data(), offset, bytes);
    }
    offset += bytes;
    batch.unfinished += end - begin;
    MarkWaiting(batch, at, end - begin);
  }
}

Batch& Ledger::BatchFor(Queue& queue, TaskId first_id, const Origin& origin, double priority,
                        size_t bytes) {
  if (Batch* newest = newest_batch_;
      newest != nullptr && newest->first_id + newest->size() == first_id &&
      origin.account != nullptr && newest->origin.account == origin.account &&
      newest->origin.parent == origin.parent && newest->priority == priority &&
      newest->size() < kBatchTasks && newest->data.size() + bytes <= kBatchBytes) {
    return *newest;
  }
  Batch& batch = *(batches_[first_id] = std::make_unique<Batch>());
  batch.first_id = first_id;
  batch.queue = &queue;
  batch.origin = origin;
  batch.priority = priority;
  batch.arrival = arrivals_++;
  bytes_ += sizeof batch;
  newest_batch_ = &batch;
  return batch;
}

void Ledger::AddCall(Queue& queue, const Member& caller, TaskId id, std::string& data) {
  v1::Payloads payloads;
  payloads.add_sizes(static_cast<uint32_t>(data.size()));
  payloads.set_data(std::move(data));
  Add(queue, id, {.caller = caller.id}, 0, payloads);
}

void Ledger::MarkWaiting(Batch& batch, uint32_t at, uint32_t count) {
  if (batch.waiting == 0) batch.queue->line.insert(PlaceOf(batch));
  batch.waiting += count;
  batch.queue->waiting += count;
  batch.cursor = std::min(batch.cursor, at);
  Announce(*batch.queue);
}

// Takes a task out of its line or out of its holder's hands.
void Ledger::Leave(TaskRef task) {
  Batch& batch = *task.batch;
  if (task->phase == Task::kWaiting) {
    --batch.queue->waiting;
    if (--batch.waiting == 0) batch.queue->line.erase(PlaceOf(batch));
  } else {
    --batch.queue->running;
    Member& holder = members_.at(std::exchange(task->holder, 0));
    --holder.held;
    if (batch.queue->stopped) holder.spared.erase(task.id());
  }
}

void Ledger::Run(TaskRef task, Member& member) {
  Leave(task);
  task->phase = Task::kRunning;
  task->holder = member.id;
  if (task->attempts < UINT16_MAX) ++task->attempts;
  ++task.batch->queue->running;
  ++member.held;
  if (!member.excused.empty()) member.excused.erase(task.id());
}

void Ledger::Claim(Member& member, TaskId id) {
  const TaskRef task = FindTask(id);
  if (task && task->phase == Task::kWaiting) return Run(task, member);
  if (!task || task->holder != member.id) member.excused.insert(id);
}

void Ledger::PutBack(TaskRef task) {
  Leave(task);
  task->phase = Task::kWaiting;
  MarkWaiting(*task.batch, task.at, 1);
}

void Ledger::KeepOnly(Member& member, const google::protobuf::RepeatedField<TaskId>& received) {
  const absl::flat_hash_set<TaskId> kept(received.begin(), received.end());
  const auto is_held = [&](TaskId id) {
    const TaskRef task = FindTask(id);
    return task && task->holder == member.id;
  };
  // The search below goes through all tasks.
  if (member.held == static_cast<uint64_t>(std::ranges::count_if(kept, is_held))) return;
  for (const TaskId id : HeldBy(member)) {
    if (!kept.contains(id)) TakeBack(id);
  }
}

void Ledger::TakeBackUnconfirmed(Member& member) {
  for (const TaskId id : std::exchange(member.unconfirmed, {})) {
    if (const TaskRef task = FindTask(id); task && task->holder == member.id) TakeBack(id);
  }
}

void Ledger::TakeBack(TaskId id) {
  const TaskRef task = FindTask(id);
  if (task.batch->queue->stopped) return;  // it was spared, and will be forfeited
  --task->attempts;
  PutBack(task);
}

void Ledger::HandOut(Instant now, Queue& queue, Member& member, uint32_t most, v1::Tasks& tasks) {
  v1::Payloads& payloads = *tasks.mutable_payloads();
  member.finished_none = true;
  for (uint32_t count = 0; count < most && queue.waiting > 0; ++count) {
    Batch& batch = *queue.line.begin()->batch;
    while (batch.tasks[batch.cursor].phase != Task::kWaiting) ++batch.cursor;
    const TaskRef task{&batch, batch.cursor};
    const std::string_view data = batch.DataOf(task.at);
    // A task that was with a worker when it died runs alone, so that the next death blames no
    // other.
    const bool suspect = task->deaths > 0;
    if (count > 0 && (suspect || payloads.data().size() + data.size() > kHandOutBytes)) break;

    Run(task, member);
    if (archiving_) timeline_.Note(now, v1::Timeline::STARTED, member, task);
    tasks.add_ids(task.id());
    tasks.add_attempts(task->attempts);
    Append(payloads, data);
    // One crash ends many members, which we hear of one by one. Only one that was seen alive with
    // the task may use up a further attempt, or the only one.
    if ((suspect || queue.attempts == 1) && member.arrival.protocol() > 0 && !IsCall(task.id())) {
      tasks.set_confirm(true);
      member.unconfirmed.push_back(task.id());
    }
    if (suspect) break;
  }
}

void Ledger::Finish(Instant now, Member& member, v1::Finish& finish, std::optional<SeatId> caller) {
  const v1::Outcome outcome = finish.failed() ? v1::OUTCOME_FAILED : v1::OUTCOME_DONE;
  PayloadReader results(finish.results());
  member.finished_none = false;
  if (caller) {
    Seat& seat = SeatOf(*caller);
    v1::Results answer;
    Append(answer, {.id = finish.ids(0), .data = finish.results().data()});
    if (seat.member != nullptr) KeepAnswer(*seat.member, std::move(answer));
    Adopt(now, finish, seat, {.parent = finish.ids(0)});
  }
  for (const TaskId id : finish.ids()) {
    const std::string_view result = results.Next();
    const TaskRef task = FindTask(id);
    if (!task) continue;
    const Origin origin = task.batch->origin;
    const uint64_t index = task.batch->IndexOf(task.at);
    // A worker that drops its task after stopping the queue has not failed.
    const bool dropped = finish.failed() && task.batch->queue->stopped;
    End(now, task, dropped ? v1::OUTCOME_CANCELLED : outcome, dropped ? "" : result);
    ++member.ended;
    if (origin.account != nullptr && (!finish.children().empty() || !finish.changes().empty())) {
      Adopt(now, finish, *origin.account->seat,
            {.root = origin.root, .parent = id, .index = index});
    }
  }
  if (member.held == 0) member.since = now;
}

void Ledger::Adopt(Instant now, v1::Finish& finish, Seat& seat, Origin origin) {
  for (v1::Submit& children : *finish.mutable_children()) {
    Queue& queue = QueueNamed(children.queue());
    origin.account = &AccountOf(seat, queue);
    if (origin.root == nullptr) origin.root = origin.account;
    Add(queue, children.first_id(), origin, children.priority(), *children.mutable_tasks());
    if (queue.stopped) CancelWaiting(now, queue);
  }
  for (const v1::Change& change : finish.changes()) values_.Change(change, std::nullopt);
}

void Ledger::Withdraw(Instant now, TaskRef task, v1::Outcome outcome, std::string_view why) {
  if (task->phase == Task::kRunning) members_.at(task->holder).excused.insert(task.id());
  End(now, task, outcome, why);
}

void Ledger::End(Instant now, TaskRef task, v1::Outcome outcome, std::string_view data) {
  Batch& batch = *task.batch;
  const Result result{task.id(), batch.IndexOf(task.at), batch.origin.parent, outcome, data};
  if (archiving_ && task->phase == Task::kRunning) {
    timeline_.Note(now, kEndings[outcome], members_.at(task->holder), task);
  }
  Leave(task);
  task->phase = Task::kEnded;
  ++batch.queue->outcomes[outcome];
  batch.queue->rate.Count(now);
  if (outcome == v1::OUTCOME_FAILED) NoteFailure(*batch.queue, result);
  Tally(batch.origin, [](uint64_t& unfinished) { --unfinished; });
  ++ended_;
  if (archiving_) archive_.NoteEnded(task, result);
  Deliver(batch, result);

  if (--batch.unfinished > 0) return;
  bytes_ -= sizeof batch + batch.data.size() + batch.size() * sizeof(Task);
  if (recent_batch_ == &batch) recent_batch_ = nullptr;
  if (newest_batch_ == &batch) newest_batch_ = nullptr;
  batches_.erase(TaskId{batch.first_id});
}

void Ledger::Deliver(const Batch& batch, const Result& result) {
  Account* account = batch.origin.account;
  if (account == nullptr) {
    Member& caller = members_.at(batch.origin.caller);
    if (caller.wait.kind != Wait::kCall) return;
    return Append(news_.answered_calls.emplace_back(&caller, v1::Results()).second, result);
  }
  Member* submitter = account->seat->member;
  if (submitter == nullptr) {
    if (account->seat->unfinished == 0) vacated_.push_back(account->seat->id);
    return;
  }
  MailOrPark(*account, result);
  if (submitter->wait.kind == Wait::kCollect &&
      (news_.collectors.empty() || news_.collectors.back() != submitter)) {
    news_.collectors.push_back(submitter);
  }
}

void Ledger::Mail(Account& account, const Result& result) {
  bytes_ -= account.mailbox.bytes();
  account.mailbox.Add(result, ++mailed_);
  bytes_ += account.mailbox.bytes();
}

void Ledger::Stop(Instant now, Member& member, const v1::Update& update) {
  Queue& queue = QueueNamed(update.stop());
  if (queue.Ended()) return;
  queue.stopped = true;
  for (const TaskId id : update.spared()) {
    if (const TaskRef task = FindTask(id)) Spare(task, member);
  }
  const auto is_cancelled = [&](TaskRef task) {
    return task.batch->queue == &queue && task->holder != member.id;
  };
  if (queue.running == 0) {
    CancelWaiting(now, queue);
  } else {
    for (const TaskId id : TasksWhere(is_cancelled)) {
      Withdraw(now, FindTask(id), v1::OUTCOME_CANCELLED, "");
    }
  }
  Announce(queue);
}

// Unlike any other holder, this one is known to a replay, since nobody else may get the task.
void Ledger::Spare(TaskRef task, Member& member) {
  if (task->holder != member.id) {
    if (task->phase == Task::kRunning) members_.at(task->holder).excused.insert(task.id());
    Run(task, member);
  }
  member.spared.insert(task.id());
}

void Ledger::Forfeit(Instant now, Member& member, const v1::Forfeit& forfeit) {
  for (const TaskId id : std::exchange(member.spared, {})) {
    if (forfeit.of_answer()) member.forfeited.insert(id);
    Withdraw(now, FindTask(id), v1::OUTCOME_CANCELLED, "");
  }
}

void Ledger::CancelWaiting(Instant now, Queue& queue) {
  std::vector<TaskId> ids;
  for (const Queue::Place& place : queue.line) {
    for (uint32_t at = 0; at < place.batch->size(); ++at) {
      if (place.batch->tasks[at].phase == Task::kWaiting) ids.push_back(place.batch->first_id + at);
    }
  }
  // As in Stop's other way, because a replay finds fewer tasks running.
  std::ranges::sort(ids);
  for (const TaskId id : ids) End(now, FindTask(id), v1::OUTCOME_CANCELLED, "");
}

// Makes an ended task wait again, if its batch still exists for the sake of another.
bool Ledger::Revive(TaskId id) {
  const TaskRef task = Locate(id);
  if (!task) return false;
  if (task->phase != Task::kEnded) return true;
  task.batch->tasks[task.at] = {.data_end = task->data_end};
  ++task.batch->unfinished;
  Tally(task.batch->origin, [](uint64_t& unfinished) { ++unfinished; });
  MarkWaiting(*task.batch, task.at, 1);
  return true;
}

TaskRef Ledger::FindTask(TaskId id) const {
  const TaskRef task = Locate(id);
  return task && task->phase != Task::kEnded ? task : TaskRef{};
}

TaskRef Ledger::Locate(TaskId id) const {
  if (recent_batch_ == nullptr || id - recent_batch_->first_id >= recent_batch_->size()) {
    auto after = batches_.upper_bound(id);
    if (after == batches_.begin()) return {};
    recent_batch_ = (--after)->second.get();
    if (id - recent_batch_->first_id >= recent_batch_->size()) return {};
  }
  return {recent_batch_, static_cast<uint32_t>(id - recent_batch_->first_id)};
}

bool Ledger::AnyIdTaken(TaskId first, uint64_t count) const {
  auto after = batches_.lower_bound(first + count);
  return after != batches_.begin() && ((--after)->first + after->second->size() > first);
}

std::vector<TaskId> Ledger::HeldBy(const Member& member) const {
  if (member.held == 0) return {};
  return TasksWhere([&](TaskRef task) { return task->holder == member.id; });
}

}  // namespace lull
