// What a member's coming and going does to the job.
#include "core/ledger.h"
#include "wire/text.h"

namespace lull {

Member* Ledger::FindMember(MemberId id) {
  const auto found = members_.find(id);
  return found == members_.end() ? nullptr : &found->second;
}

Member& Ledger::Arrive(Instant now, MemberId id, const v1::Arrival& arrival) {
  Member& member = members_[id];
  member.id = id;
  member.seat_id = arrival.seat();
  member.arrival = arrival;
  member.since = now;
  member.next_id = OwnRangeOf(id);
  SeatOf(member.seat_id).member = &member;
  SeatOf(member.seat_id).taken = true;
  present_.push_back(&member);
  header_.set_last_member(std::max(header_.last_member(), id));
  if (!member.guest()) ++owners_present_;
  if (!member.guest() && CloneOf(member.seat_id) == 0) {
    ++ranks_arrived_;
    ++ranks_present_;
  }
  return member;
}

void Ledger::Depart(Instant now, Member& member, const v1::Departure& departure) {
  member.presence = departure.died() ? Member::kDied : Member::kLeft;
  member.since = now;
  member.excused.clear();
  std::erase(present_, &member);
  for (const TaskId id : departure.held()) {
    if (const TaskRef task = FindTask(id)) GiveBack(now, task, member);
  }
  StopServing(now, member);
  CloseAccounts(member);

  if (!member.guest()) {
    if (departure.died() && first_death().empty()) header_.set_first_death(member.Name());
    if (--owners_present_ == 0) {
      for (Queue& queue : queues_) queue.keep_open = false;
    }
  }
  if (member.guest() || CloneOf(member.seat_id) != 0) {
    members_.erase(MemberId{member.id});
  } else {
    --ranks_present_;
  }
}

void Ledger::GiveBack(Instant now, TaskRef task, const Member& from) {
  Queue& queue = *task.batch->queue;
  const bool died = from.presence == Member::kDied;
  if (IsCall(task.id())) {
    return End(
        now, task, v1::OUTCOME_FAILED,
        fmt::format("its server, {}, {} before answering", from.Name(), died ? "died" : "left"));
  }
  if (died && ++task->deaths >= queue.attempts) {
    return End(now, task, v1::OUTCOME_FAILED,
               fmt::format("{} died while running it; the last was {}",
                           Counted(task->deaths, "worker"), from.Name()));
  }
  ++queue.retried;
  if (task->phase == Task::kWaiting) {
    ++task->attempts;  // in a replay, which has not seen the hand-out
    return;
  }
  Leave(task);
  task->phase = Task::kWaiting;
  MarkWaiting(*task.batch, task.at, 1);
}

void Ledger::StopServing(Instant now, Member& member) {
  for (Queue* queue : std::exchange(member.serves, {})) {
    if (--queue->servers > 0 || member.presence != Member::kDied) continue;
    queue->lost_server = fmt::format("its last server, {}, died", member.Name());
    for (Member* caller : present_) {
      if (caller->wait.kind != Wait::kCall || !caller->wait.Lists(*queue)) continue;
      if (const TaskRef call = FindTask(caller->wait.call)) {
        End(now, call, v1::OUTCOME_FAILED, queue->lost_server);
      }
    }
  }
}

void Ledger::CloseAccounts(const Member& member) {
  Seat& seat = SeatOf(member.seat_id);
  seat.member = nullptr;
  vacated_.push_back(seat.id);
  if (seat.accounts == 0) return;
  for (Queue& queue : queues_) {
    const auto found = queue.accounts.find(seat.id);
    if (found == queue.accounts.end()) continue;
    Account& account = found->second;
    const bool owed = account.unfinished > 0 || account.mailbox.added() > account.mailbox.sent();
    if (member.presence == Member::kDied && account.submitted > 0 && !queue.Ended() &&
        !queue.keep_open && (!account.closed || owed)) {
      queue.lost_submitter = member.Name();
    }
    Acknowledge(account, account.mailbox.added());
    ForgetEarlierLaunches(account);
  }
}

// A guest never returns, so a server that guests visit for months must not remember them.
void Ledger::ForgetGuests() {
  for (const SeatId id : std::exchange(vacated_, {})) {
    const Seat* seat = FindSeat(id);
    if (!IsGuest(id) || seat == nullptr || seat->unfinished > 0) continue;
    if (seat->accounts > 0) {
      for (Queue& queue : queues_) bytes_ -= queue.accounts.erase(id) * sizeof(Account);
    }
    seats_.erase(id);
  }
}

}  // namespace lull
