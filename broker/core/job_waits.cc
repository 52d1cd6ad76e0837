// How a member starts to wait, and every way in which it is woken.
#include "core/checks.h"
#include "core/ending.h"
#include "core/job.h"
#include "wire/rules.h"

namespace lull {
namespace {

constexpr uint32_t kMaxTasksInTake = 1 << 16;
constexpr uint64_t kLongLine = 1000;

std::optional<Instant> DeadlineOf(const v1::Request& request, Instant now) {
  if (!request.has_seconds()) return std::nullopt;
  CheckSeconds(request.seconds());
  if (request.seconds() >= kForeverSeconds) return std::nullopt;
  return now +
         std::chrono::ceil<Instant::duration>(std::chrono::duration<double>(request.seconds()));
}

// A member that goes back to a queue that it has stopped will not finish its tasks there.
bool WaitsWhereSpared(const Ledger& ledger, const Member& member) {
  return std::ranges::any_of(member.spared, [&](TaskId id) {
    return member.wait.Lists(*ledger.FindTask(id).batch->queue);
  });
}

}  // namespace

void Job::Begin(Turn turn, Member& member, v1::Request& request) {
  if (request.wait_case() == v1::Request::WAIT_NOT_SET) return;
  if (!member.last_answer.ids().empty()) ledger_.KeepAnswer(member, {});
  try {
    member.wait.deadline = DeadlineOf(request, turn.now);
    if (request.has_take()) {
      BeginTake(turn, member, request.take());
    } else if (request.has_collect()) {
      BeginCollect(turn, member, request.collect());
    } else if (request.has_call()) {
      BeginCall(turn, member, *request.mutable_call());
    } else if (request.has_get()) {
      CheckName("value", request.get());
      v1::Reply& reply = Answer(turn, member, v1::CODE_OK, false);
      if (const auto value = ledger_.values().Get(request.get())) reply.set_value(*value);
    } else if (request.has_confirm()) {
      Answer(turn, member, v1::CODE_OK, false);
    } else if (request.has_pace() && pressure_.high) {
      member.wait.deadline.reset();
      BeginPace(member);
    } else {
      Answer(turn, member, v1::CODE_OK, true);
      turn.effects.send.back().paces = request.has_pace();
    }
  } catch (const Fault& fault) {
    Answer(turn, member, fault.code(), false).set_message(fault.what());
  }
  if (member.wait.kind == Wait::kNone) return;
  member.since = turn.now;
  if (member.wait.deadline) deadlines_.emplace(*member.wait.deadline, member.id);
}

Queue& Job::QueueToWaitFor(const std::string& name) {
  if (Queue* queue = ledger_.FindQueue(name)) return *queue;
  CheckName("queue", name);
  if (!pressure_.refuse_results.empty()) {
    throw Fault(v1::CODE_LIMIT, "{}", pressure_.refuse_results);
  }
  return ledger_.QueueNamed(name);
}

void Job::BeginTake(Turn turn, Member& member, const v1::Take& take) {
  CheckQueueCount(take.queues_size());
  Wait& wait = member.wait;
  wait.queues.clear();
  for (const std::string& name : take.queues()) {
    Queue& queue = QueueToWaitFor(name);
    wait.queues.push_back(&queue);
    ledger_.Serve(member, queue);
  }
  if (WaitsWhereSpared(ledger_, member)) Forfeit(turn, member);
  wait.most = std::clamp(take.most(), 1U, kMaxTasksInTake);
  if (TryTake(turn, member)) return;
  wait.kind = Wait::kTake;
  for (Queue* queue : wait.queues) queue->takers.push_back(&member);
}

bool Job::TryTake(Turn turn, Member& member) {
  const std::vector<Queue*>& queues = member.wait.queues;
  for (uint32_t position = 0; position < queues.size(); ++position) {
    if (queues[position]->waiting == 0) continue;
    v1::Tasks& tasks = *Answer(turn, member, v1::CODE_OK, false).mutable_tasks();
    tasks.set_queue(position);
    ledger_.HandOut(turn.now, *queues[position], member, member.wait.most, tasks);
    member.since = turn.now;
    return true;
  }
  if (!std::ranges::all_of(queues, &Queue::Ended)) return false;
  v1::Reply& reply = Answer(turn, member, v1::CODE_FINISHED, true);
  for (const Queue* queue : queues) {
    if (const auto loss = LossIn(ledger_, *queue)) {
      reply.set_code(v1::CODE_DIED);
      reply.set_message(*loss);
    }
  }
  return true;
}

void Job::BeginCollect(Turn turn, Member& member, const v1::Collect& collect) {
  Queue& queue = QueueToWaitFor(collect.queue());
  if (const Account* account = queue.FindAccount(member.seat_id)) {
    Acknowledge(turn, member, *account,
                collect.has_received() ? collect.received() : account->mailbox.sent());
  }
  member.wait.queues = {&queue};
  if (WaitsWhereSpared(ledger_, member)) Forfeit(turn, member);
  member.wait.kind = Wait::kCollect;
  TryCollect(turn, member);
}

void Job::TryCollect(Turn turn, Member& member) {
  Queue& queue = *member.wait.queues.front();
  const auto found = queue.accounts.find(member.seat_id);
  Account* account = found != queue.accounts.end() ? &found->second : nullptr;
  if (account != nullptr && account->mailbox.packs().empty() && account->MayRelease()) {
    v1::Record record;
    record.set_member(member.id);
    record.mutable_release()->set_queue(queue.name);
    Commit(turn, record);
  }
  if (const v1::Results* results = account != nullptr ? account->mailbox.Send() : nullptr) {
    const bool stored = account->mailbox.SerialOfOldestPack() <= stored_results_;
    *Answer(turn, member, v1::CODE_OK, !stored).mutable_results() = *results;
    turn.effects.send.back().patient = queue.waiting > kLongLine;
  } else if (ResultsOutlook(ledger_, member, queue) == Outlook::kNone) {
    if (IsUnused(queue)) member.unused_queue = queue.name;
    Answer(turn, member, v1::CODE_FINISHED, false);
  }
}

void Job::BeginCall(Turn turn, Member& member, v1::Call& call) {
  if (!pressure_.refuse_results.empty()) {
    throw Fault(v1::CODE_LIMIT, "{}", pressure_.refuse_results);
  }
  CheckCall(ledger_, member, call, settings_.max_task_size);
  Queue& queue = ledger_.QueueNamed(call.queue());
  queue.called = true;
  member.wait.kind = Wait::kCall;
  member.wait.queues = {&queue};
  member.wait.call = call.id();
  ledger_.AddCall(queue, member, call.id(), *call.mutable_data());
  if (queue.stopped) {
    ledger_.Withdraw(turn.now, ledger_.FindTask(call.id()), v1::OUTCOME_CANCELLED, "");
  } else if (!queue.lost_server.empty()) {
    ledger_.Withdraw(turn.now, ledger_.FindTask(call.id()), v1::OUTCOME_FAILED, queue.lost_server);
  }
}

bool Job::IsReady(const v1::Join::Watch& watch) {
  const Queue& queue = ledger_.QueueNamed(watch.queue());
  if (watch.results()) {
    const Account* account = queue.FindAccount(FindPresent(watch.member().member())->seat_id);
    return account != nullptr && (!account->mailbox.packs().empty() || account->MayRelease());
  }
  return queue.waiting > 0 || queue.Ended() ||
         (ledger_.AllRanksArrived() && MayFinish(ledger_, queue));
}

void Job::TimeOut(Turn turn, Member& member) { Answer(turn, member, v1::CODE_TIMEOUT, false); }

void Job::EndWait(Turn turn, Member& member) {
  Wait& wait = member.wait;
  const auto deadline = std::exchange(wait.deadline, std::nullopt);
  const Wait::Kind kind = std::exchange(wait.kind, Wait::kNone);
  if (kind == Wait::kNone) return;
  member.since = turn.now;
  if (deadline) deadlines_.erase({*deadline, member.id});
  if (kind == Wait::kTake) {
    for (Queue* queue : wait.queues) queue->takers.erase(std::ranges::find(queue->takers, &member));
  } else if (kind == Wait::kRoom) {
    std::erase(paced_, member.id);
    if (paced_.empty()) pace_deadline_.reset();
  } else if (const TaskRef call = kind == Wait::kCall ? ledger_.FindTask(wait.call) : TaskRef{}) {
    ledger_.Withdraw(turn.now, call, v1::OUTCOME_CANCELLED, "");
  }
}

v1::Reply& Job::Answer(Turn turn, Member& member, v1::Code code, bool after_store) {
  EndWait(turn, member);
  Delivery& delivery = turn.effects.send.emplace_back();
  // Member 0 is nobody. One that is away will ask again when it returns.
  delivery.to = returning_.contains(member.id) ? 0 : member.id;
  delivery.after_store = after_store;
  delivery.reply.set_code(code);
  return delivery.reply;
}

void Job::Settle(Turn turn) {
  SpreadNews(turn);
  std::erase_if(stoppers_,
                [&](const auto& entry) { return FindPresent(entry.first)->spared.empty(); });
  if (!paced_.empty()) ReviewPace(turn);
  if (recovery_deadline_ || !ledger_.AllRanksArrived()) return;
  FinishQueues(turn);
  SpreadNews(turn);
  if (stoppers_.empty()) BreakStall(turn);  // or else a forfeit may yet end a wait
  RetireQueues(turn);
}

void Job::SpreadNews(Turn turn) {
  Ledger::News& news = ledger_.news();
  for (auto& [caller, results] : news.answered_calls) {
    if (caller->arrival.relayed()) ledger_.KeepAnswer(*caller, results);
    *Answer(turn, *caller, v1::CODE_OK, answer_needs_store_).mutable_results() = std::move(results);
  }
  for (Queue* queue : news.queues) {
    // Tasks go to those who have waited longest. An end concerns every taker, but wakes only those
    // whose other queues have ended too.
    for (size_t at = 0; at < queue->takers.size() && (queue->waiting > 0 || queue->Ended());) {
      if (!TryTake(turn, *queue->takers[at])) ++at;
    }
  }
  for (Member* collector : news.collectors) {
    if (collector->wait.kind == Wait::kCollect) TryCollect(turn, *collector);
  }
  answer_needs_store_ = false;
  news.answered_calls.clear();
  news.queues.clear();
  news.collectors.clear();
}

void Job::FinishQueues(Turn turn) {
  const std::vector<Member*>& members = ledger_.present();
  if (std::ranges::any_of(members, [](const Member* member) { return KeepsAllOpen(*member); })) {
    return;
  }
  const Queue* known_open = nullptr;  // takers mostly wait for the same queue
  for (const Member* member : members) {
    if (member->wait.kind != Wait::kTake) continue;
    // The queues of one take end together, since a task from one may still add to another.
    const auto open = std::ranges::find_if(member->wait.queues, [&](const Queue* queue) {
      return queue == known_open || !(queue->Ended() || MayFinish(ledger_, *queue));
    });
    if (open != member->wait.queues.end()) {
      known_open = *open;
      continue;
    }
    for (const Queue* queue : member->wait.queues) {
      if (queue->Ended()) continue;
      v1::Record record;
      record.mutable_ending()->set_queue(queue->name);
      Commit(turn, record);
    }
  }
}

void Job::BreakStall(Turn turn) {
  const std::vector<Member*>& members = ledger_.present();
  if (members.empty() ||
      !std::ranges::all_of(members, [](const Member* member) { return member->wait.Untimed(); })) {
    return;
  }
  // A guest may yet come to a named job's open queue, and a task from there may feed any taker.
  const auto hopeful = [&](const Member* member) {
    return !name().empty() && std::ranges::any_of(member->wait.queues, &Queue::keep_open);
  };
  const bool any_hope = std::ranges::any_of(members, hopeful);
  const auto stuck = [&](const Member* member) {
    return !hopeful(member) && !(any_hope && member->wait.kind == Wait::kTake);
  };
  if (std::ranges::none_of(members, stuck)) return;

  bool freed = false;
  for (Member* member : members) {
    if (stuck(member) && member->wait.kind == Wait::kCollect &&
        ResultsOutlook(ledger_, *member, *member->wait.queues.front()) != Outlook::kCertain) {
      if (const Queue& queue = *member->wait.queues.front(); IsUnused(queue)) {
        member->unused_queue = queue.name;
      }
      Answer(turn, *member, v1::CODE_FINISHED, false);
      freed = true;
    }
  }
  if (freed) return;
  const std::string message = DescribeStall(ledger_);
  for (Member* member : members) {
    if (stuck(member)) Answer(turn, *member, v1::CODE_STALLED, false).set_message(message);
  }
}

}  // namespace lull
