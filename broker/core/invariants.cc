#include "core/invariants.h"

namespace lull {
namespace {

// What the counters should say, worked out from the tasks themselves.
struct Counts {
  std::map<const Queue*, uint64_t> waiting;
  std::map<const Queue*, uint64_t> running;
  std::map<const Queue*, uint64_t> batches_in_line;
  std::map<const Account*, uint64_t> unfinished;
  std::map<MemberId, uint64_t> held;
  uint64_t bytes = 0;
};

void CheckTask(const Ledger& ledger, TaskRef task) {
  const Batch& batch = *task.batch;
  Require((task->phase == Task::kRunning) == (task->holder != 0),
          "only a running task has a holder");
  Require(task->phase != Task::kWaiting || task.at >= batch.cursor,
          "no task waits before its batch's cursor");
  if (task->phase == Task::kEnded) return;
  Require(!batch.queue->finished, "a finished queue has no tasks");
  const auto holder = ledger.members().find(task->holder);
  Require(task->holder == 0 ||
              (holder != ledger.members().end() && holder->second.presence == Member::kPresent),
          "a holder is present");
  Require(batch.queue->stopped == (task->holder != 0 && holder->second.spared.contains(task.id())),
          "the tasks of a stopped queue, and only they, are spared");
}

Counts CheckBatches(const Ledger& ledger) {
  Counts counts;
  TaskId end = 0;
  for (const auto& [id, batch] : ledger.batches()) {
    Require(id == batch->first_id && id >= std::exchange(end, id + batch->size()),
            "no two tasks have the same id");
    uint32_t waiting = 0;
    uint32_t running = 0;
    for (uint32_t at = 0; at < batch->size(); ++at) {
      const TaskRef task{batch.get(), at};
      CheckTask(ledger, task);
      if (task->phase == Task::kWaiting) ++waiting;
      if (task->phase == Task::kRunning) ++running, ++counts.held[task->holder];
    }
    Require(batch->waiting == waiting && batch->unfinished == waiting + running,
            "a batch counts its tasks");
    Require(batch->unfinished > 0, "a batch is freed with its last task");
    counts.waiting[batch->queue] += waiting;
    counts.running[batch->queue] += running;
    counts.batches_in_line[batch->queue] += waiting > 0 ? 1 : 0;
    const Origin& origin = batch->origin;
    counts.unfinished[origin.account] += batch->unfinished;
    if (origin.root != origin.account) counts.unfinished[origin.root] += batch->unfinished;
    counts.bytes += sizeof(Batch) + batch->data.size() + batch->size() * sizeof(Task);
  }
  return counts;
}

void CheckQueue(const Ledger& ledger, const Queue& queue, Counts& counts) {
  Require(queue.waiting == counts.waiting[&queue] && queue.running == counts.running[&queue] &&
              queue.line.size() == counts.batches_in_line[&queue],
          "a queue counts its tasks");
  Require(queue.takers.empty() || queue.waiting == 0, "no task waits while a taker does");
  const auto serves = [&](const Member* member) { return member->serves.contains(&queue); };
  Require(queue.servers == std::ranges::count_if(ledger.present(), serves),
          "a queue counts its servers");
  for (const Member* taker : queue.takers) {
    Require(taker->wait.kind == Wait::kTake && taker->wait.Lists(queue), "a taker is in a take");
  }
  counts.bytes += sizeof queue + 2 * queue.name.size() + queue.servers * Ledger::kBytesToServe;
  for (const auto& [seat, account] : queue.accounts) {
    Require(account.seat == ledger.FindSeat(seat), "an account's seat exists");
    Require(account.unfinished == counts.unfinished[&account], "an account counts its tasks");
    counts.bytes +=
        sizeof account + account.mailbox.bytes() + account.digests.size() * sizeof(uint64_t);
    for (const ParkedResult& parked : account.parked) counts.bytes += parked.bytes();
  }
}

}  // namespace

void Require(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(fmt::format("broken invariant: {}", invariant));
}

void CheckInvariants(const Ledger& ledger) {
  Counts counts = CheckBatches(ledger);
  for (const Queue& queue : ledger.queues()) CheckQueue(ledger, queue, counts);
  for (const auto& [id, member] : ledger.members()) {
    Require(member.held == counts.held[id], "a member counts its tasks");
    Require(std::ranges::count(ledger.present(), &member) ==
                (member.presence == Member::kPresent ? 1 : 0),
            "the present members are listed once");
    counts.bytes += sizeof member + member.last_answer.payloads().data().size();
  }
  Require(ledger.bytes() == counts.bytes + ledger.values().bytes() + ledger.retired().bytes(),
          "the count of memory is that of what the job holds");
}

}  // namespace lull
