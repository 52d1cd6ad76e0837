#include "core/checks.h"

#include "wire/fault.h"
#include "wire/payloads.h"
#include "wire/rules.h"

namespace lull {
namespace {

void CheckPayloads(std::string_view noun, v1::Payloads& payloads, uint64_t max_size) {
  if (payloads.sizes().empty()) payloads.add_sizes(static_cast<uint32_t>(payloads.data().size()));
  uint64_t total = 0;
  uint32_t largest = 0;
  for (const uint32_t size : payloads.sizes()) {
    total += size;
    largest = std::max(largest, size);
  }
  CheckSize(noun, largest, max_size);
  if (total != payloads.data().size()) {
    throw Fault(v1::CODE_INVALID, "{} sizes add up to {} bytes, but {} were sent", noun, total,
                payloads.data().size());
  }
}

void CheckNotFinished(const Queue* queue) {
  if (queue == nullptr || !queue->finished || queue->stopped) return;
  throw Fault(v1::CODE_CLOSED,
              "queue \"{}\" has finished and takes no more tasks; use a new queue for each round",
              queue->name);
}

void CheckIdsFree(const Ledger& ledger, TaskId first, uint64_t count) {
  if (ledger.AnyIdTaken(first, count)) throw Fault(v1::CODE_INVALID, "task id {} is in use", first);
}

// Returns the first of `count` ids from the sender's range: `wanted`, unless that is zero.
TaskId OwnIds(Member& sender, TaskId wanted, uint64_t count) {
  const TaskId first = wanted == 0 ? sender.next_id : wanted;
  if (first - OwnRangeOf(sender.id) >= (TaskId{1} << kOwnRangeBits) - count) {
    throw Fault(v1::CODE_INVALID, "task id {} is outside this member's own range", first);
  }
  sender.next_id = std::max(sender.next_id, first + count);
  return first;
}

const Queue* CheckTasks(Ledger& ledger, v1::Submit& submit, uint64_t max_task_size) {
  CheckName("queue", submit.queue());
  CheckNumber("priority", submit.priority());
  CheckPayloads("task", *submit.mutable_tasks(), max_task_size);
  const Queue* queue = ledger.FindQueue(submit.queue());
  CheckNotFinished(queue);
  return queue;
}

// Returns how many of the tasks an earlier launch has submitted.
uint64_t CheckResubmitted(const Account& account, const v1::Payloads& tasks) {
  PayloadReader reader(tasks);
  const uint64_t end =
      std::min<uint64_t>(account.digests.size(), account.submitted + tasks.sizes_size());
  uint64_t index = account.submitted;
  for (; index < end; ++index) {
    if (DigestOf(reader.Next()) == account.digests[index]) continue;
    throw Fault(v1::CODE_CHANGED,
                "task {} of rank {} in queue \"{}\" differs from the one that an earlier launch "
                "submitted (so would uninitialised padding); use another job name, or `lull "
                "remove` this one",
                index, RankOf(account.seat->id), account.queue->name);
  }
  return index - account.submitted;
}

void CheckSubmit(Ledger& ledger, const Member& sender, v1::Submit& submit, uint64_t max_task_size) {
  const Queue* queue = CheckTasks(ledger, submit, max_task_size);
  const Account* account = queue != nullptr ? queue->FindAccount(sender.seat_id) : nullptr;
  if (account != nullptr && account->closed) RefuseClosedQueue(submit.queue());
  const uint64_t index = account != nullptr ? account->submitted : 0;
  const uint64_t known = account != nullptr ? CheckResubmitted(*account, submit.tasks()) : 0;
  submit.set_first_id(FirstIdOf(sender.seat_id, submit.queue()) + index);
  if (const uint64_t fresh = submit.tasks().sizes_size() - known; fresh > 0) {
    CheckIdsFree(ledger, submit.first_id() + known, fresh);
  }
}

void CheckChange(const v1::Change& change) {
  CheckName("value", change.name());
  CheckNumber("value", change.operand());
  if (!v1::Change::Kind_IsValid(change.kind())) {
    throw Fault(v1::CODE_INVALID, "the change to value \"{}\" is of no known kind", change.name());
  }
}

void CheckOffspring(Ledger& ledger, Member& sender, v1::Finish& finish, uint64_t max_task_size) {
  if (finish.ids_size() != 1 || finish.failed()) {
    throw Fault(v1::CODE_INVALID, "children and changes go with the finish of exactly one task");
  }
  if (!ledger.FindTask(finish.ids(0))) {  // a late answer, which is dropped whole
    finish.clear_children();
    finish.clear_changes();
  }
  TaskId end = 0;
  sender.next_id = WithinOwnRange(OwnRangeOf(sender.id), sender.next_id);
  for (v1::Submit& children : *finish.mutable_children()) {
    CheckTasks(ledger, children, max_task_size);
    const int count = children.tasks().sizes_size();
    children.set_first_id(OwnIds(sender, children.first_id(), count));
    if (children.first_id() < end) throw Fault(v1::CODE_INVALID, "children's ids must ascend");
    CheckIdsFree(ledger, children.first_id(), count);
    end = children.first_id() + count;
  }
  for (const v1::Change& change : finish.changes()) CheckChange(change);
}

void CheckFinish(Ledger& ledger, Member& sender, v1::Finish& finish, uint64_t max_task_size) {
  CheckPayloads("result", *finish.mutable_results(), max_task_size);
  if (finish.ids_size() != finish.results().sizes_size()) {
    throw Fault(v1::CODE_INVALID, "a finish has {} task ids but {} results", finish.ids_size(),
                finish.results().sizes_size());
  }
  for (int at = 0; at < finish.ids_size(); ++at) {
    const TaskId id = finish.ids(at);
    if (const TaskRef task = ledger.FindTask(id); task && task->holder == sender.id) continue;
    if (sender.excused.erase(id) == 0 && id != 0) RefuseUnheldTask(id);
    if (sender.forfeited.erase(id) != 0 && !finish.failed() &&
        finish.results().sizes(at) + finish.children_size() + finish.changes_size() > 0) {
      throw Fault(v1::CODE_CLOSED,
                  "the result of task {} comes too late: this member stopped its queue, and then "
                  "waited there or let {} s pass; finish the task first",
                  id, kTimeToFinishSpared.count());
    }
    finish.set_ids(at, 0);  // which names no task, so the answer is dropped
  }
  if (!finish.children().empty() || !finish.changes().empty()) {
    CheckOffspring(ledger, sender, finish, max_task_size);
  }
}

void CheckStop(Ledger& ledger, const Member& sender, v1::Update& update) {
  CheckName("queue", update.stop());
  const Queue* queue = ledger.FindQueue(update.stop());
  std::vector<TaskId> own = ledger.HeldBy(sender);
  // It may be running a task that has since gone to another as well.
  std::ranges::copy_if(update.spared(), std::back_inserter(own),
                       [&](TaskId id) { return sender.excused.contains(id); });
  update.clear_spared();
  for (const TaskId id : own) {
    const TaskRef task = ledger.FindTask(id);
    if (task && task.batch->queue == queue && !queue->Ended()) update.add_spared(id);
  }
}

}  // namespace

void CheckUpdate(Ledger& ledger, Member& sender, v1::Update& update, uint64_t max_task_size) {
  if (!update.has_stop()) update.clear_spared();
  switch (update.kind_case()) {
    case v1::Update::kSubmit:
      return CheckSubmit(ledger, sender, *update.mutable_submit(), max_task_size);
    case v1::Update::kFinish:
      return CheckFinish(ledger, sender, *update.mutable_finish(), max_task_size);
    case v1::Update::kClose:
      return CheckName("queue", update.close());
    case v1::Update::kAppendTo:
      return CheckName("queue", update.append_to());
    case v1::Update::kStop:
      return CheckStop(ledger, sender, update);
    case v1::Update::kChange:
      CheckChange(update.change());
      if (!ledger.values().Differs(update.change(), sender.seat_id)) return;
      throw Fault(
          v1::CODE_CHANGED,
          "{} changes value \"{}\" otherwise than in an earlier launch, whose tasks built on it; "
          "use another job name, or `lull remove` this one",
          sender.Name(), update.change().name());
    case v1::Update::kConfigure:
      if (update.configure().has_attempts()) CheckAttempts(update.configure().attempts());
      return CheckName("queue", update.configure().queue());
    case v1::Update::kReceipt:
      return CheckName("queue", update.receipt().queue());
    case v1::Update::KIND_NOT_SET:
      throw Fault(v1::CODE_INVALID, "an update is empty, or of a kind newer than this broker");
  }
}

void CheckCall(Ledger& ledger, Member& sender, v1::Call& call, uint64_t max_task_size) {
  CheckName("queue", call.queue());
  CheckSize("task", call.data().size(), max_task_size);
  CheckNotFinished(ledger.FindQueue(call.queue()));
  sender.next_id = WithinOwnRange(OwnRangeOf(sender.id), sender.next_id);
  call.set_id(OwnIds(sender, call.id() & ~kCallBit, 1) | kCallBit);
  CheckIdsFree(ledger, call.id(), 1);
}

}  // namespace lull
