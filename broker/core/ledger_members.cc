// What a member's coming and going does to the job.
#include "core/ledger.h"
#include "wire/text.h"

namespace lull {

Member* Ledger::FindMember(MemberId id) {
  const auto found = members_.find(id);
  return found == members_.end() ? nullptr : &found->second;
}

const Member* Ledger::FindByNonce(uint64_t nonce) const {
  const auto found = by_nonce_.find(nonce);
  return found == by_nonce_.end() ? nullptr : &members_.at(found->second);
}

// A server's guests can use up all numbers. One is free again once nothing bears it.
MemberId Ledger::NextMemberId() const {
  constexpr uint64_t kRange = (uint64_t{1} << kOwnRangeBits) - 1;
  for (MemberId id = header_.last_member();;) {
    id = id % kLastMember + 1;
    if (!members_.contains(id) && !seats_.contains(kGuestSeat | id) &&
        !AnyIdTaken(OwnRangeOf(id), kRange)) {
      return id;
    }
  }
}

void Ledger::Serve(Member& member, Queue& queue) {
  if (!member.serves.insert(&queue).second) return;
  ++queue.servers;
  queue.served = true;
  queue.lost_server.clear();
  bytes_ += kBytesToServe;
}

void Ledger::KeepAnswer(Member& caller, v1::Results answer) {
  bytes_ += answer.payloads().data().size() - caller.last_answer.payloads().data().size();
  caller.last_answer.Swap(&answer);
}

bool Ledger::AnyResultFor(SeatId seat) const {
  return FindSeat(seat)->accounts > 0 && std::ranges::any_of(queues_, [&](const Queue& queue) {
           const Account* account = queue.FindAccount(seat);
           return account != nullptr &&
                  account->known + account->unfinished + account->mailbox.added() > 0;
         });
}

Member& Ledger::Arrive(Instant now, MemberId id, const v1::Arrival& arrival) {
  if (!members_.contains(id)) bytes_ += sizeof(Member);
  Member& member = members_[id];
  const bool is_back = std::exchange(member.may_return, false);
  if (arrival.nonce() != 0) by_nonce_[arrival.nonce()] = id;
  member.presence = Member::kPresent;
  if (is_back && first_death() == member.Name()) {
    const auto dead = std::ranges::find(members_, Member::kDied,
                                        [](const auto& any) { return any.second.presence; });
    header_.set_first_death(dead == members_.end() ? "" : dead->second.Name());
  }
  member.id = id;
  member.seat_id = arrival.seat();
  member.arrival = arrival;
  member.since = now;
  member.next_id = OwnRangeOf(id);
  SeatOf(member.seat_id).member = &member;
  SeatOf(member.seat_id).taken = true;
  present_.push_back(&member);
  if (!member.guest()) ++owners_present_;
  if (!member.guest() && CloneOf(member.seat_id) == 0) {
    if (!is_back) ++ranks_arrived_;
    ++ranks_present_;
  }
  return member;
}

void Ledger::Depart(Instant now, Member& member, const v1::Departure& departure) {
  member.presence = departure.died() ? Member::kDied : Member::kLeft;
  member.since = now;
  member.may_return = departure.may_return();
  member.excused.clear();
  member.spared.clear();
  member.forfeited.clear();
  if (!member.may_return) KeepAnswer(member, {});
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
  if (!member.guest() && CloneOf(member.seat_id) == 0) {
    --ranks_present_;
  } else if (!member.may_return) {
    Forget(member);
  }
}

void Ledger::Forget(const Member& member) {
  bytes_ -= sizeof member + member.last_answer.payloads().data().size();
  by_nonce_.erase(member.arrival.nonce());
  members_.erase(MemberId{member.id});
}

void Ledger::GiveBack(Instant now, TaskRef task, const Member& from) {
  Queue& queue = *task.batch->queue;
  const bool died = from.presence == Member::kDied;
  if (queue.stopped) return End(now, task, v1::OUTCOME_CANCELLED, "");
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
  if (archiving_) timeline_.Note(now, v1::Timeline::RETURNED, from, task);
  PutBack(task);
}

void Ledger::StopServing(Instant now, Member& member) {
  for (Queue* queue : std::exchange(member.serves, {})) {
    bytes_ -= kBytesToServe;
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
  if (!member.may_return) vacated_.push_back(seat.id);
  if (seat.accounts == 0) return;
  for (Queue& queue : queues_) {
    const auto found = queue.accounts.find(seat.id);
    if (found == queue.accounts.end()) continue;
    Account& account = found->second;
    if (member.presence == Member::kDied && account.NeedsSubmitter()) {
      queue.lost_submitter = member.Name();
    }
    Acknowledge(account, account.mailbox.added());
    ForgetEarlierLaunches(account);
  }
}

// Guests and clones may come and go for months, and none of them returns in this launch. The next
// finds in the archive what a clone has submitted.
void Ledger::ForgetSeats() {
  for (const SeatId id : std::exchange(vacated_, {})) {
    const Seat* seat = FindSeat(id);
    if (id == RankOf(id) || seat == nullptr || seat->unfinished > 0) continue;
    if (seat->accounts > 0) {
      if (!IsGuest(id)) archive_.Seal();
      for (Queue& queue : queues_) bytes_ -= queue.accounts.erase(id) * sizeof(Account);
    }
    seats_.erase(id);
  }
}

}  // namespace lull
