#include "core/job.h"

#include <absl/cleanup/cleanup.h>

#include "core/checks.h"
#include "core/ending.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull {

std::string Job::Launch(Instant now, const v1::Header& header, const Rows& history,
                        Effects& effects) {
  ledger_.BeginLaunch(now, header, history);
  if (!name().empty()) ledger_.StartArchiving();
  Settle({now, effects});
  uint64_t done = 0;
  uint64_t left = 0;
  for (const Queue& queue : ledger_.queues()) {
    done += queue.outcomes[v1::OUTCOME_DONE];
    left += queue.waiting + queue.running;
  }
  if (done + left == 0) return "";
  return fmt::format("job \"{}\" resumes with {} of {} already done", name(), done,
                     Counted(done + left, "task"));
}

bool Job::Knows(const v1::Join& join) const {
  const Member* member = ledger_.FindByNonce(join.nonce());
  return member != nullptr && member->presence == Member::kPresent;
}

v1::Welcome Job::Admit(Instant now, const v1::Join& join, v1::Arrival arrival, Effects& effects) {
  const Member* member = ledger_.FindByNonce(join.nonce());
  if (member != nullptr && (Knows(join) || member->may_return)) {
    Readmit({now, effects}, *member, join);
  } else if (join.returning()) {
    throw Fault(v1::CODE_NO_JOB,
                "this member was out of reach for too long, and its job has gone on without it");
  } else {
    v1::Record record;
    record.set_member(ledger_.header().last_member() + 1);
    arrival.set_seat(SeatFor(join));
    arrival.set_host(Printable(std::string_view(join.host()).substr(0, kMaxNameSize)));
    arrival.set_nonce(join.nonce());
    *record.mutable_arrival() = std::move(arrival);
    Commit({now, effects}, record);
    member = ledger_.FindMember(record.member());
  }
  v1::Welcome welcome;
  welcome.mutable_ticket()->set_job(ledger_.header().id());
  welcome.mutable_ticket()->set_member(member->id);
  welcome.set_seat(member->seat_id);
  welcome.set_first_id(OwnRangeOf(member->id));
  welcome.set_max_task_size(max_task_size_);
  return welcome;
}

SeatId Job::SeatFor(const v1::Join& join) {
  const v1::Header& header = ledger_.header();
  const SeatId guest_seat = kGuestSeat | (header.last_member() + 1);
  if (join.has_guest()) return guest_seat;
  SeatId seat = join.rank().rank();
  if (join.has_clone()) {
    const Member* original = FindPresent(join.clone().of().member());
    const uint32_t number = join.clone().number();
    if (original == nullptr || number == 0 || number > kMaxClones) {
      throw Fault(v1::CODE_INVALID, "a clone needs a present member and a number from 1");
    }
    if (original->guest()) return guest_seat;
    seat = CloneSeat(original->seat_id, number);
  } else if (seat >= header.ranks()) {
    throw Fault(v1::CODE_INVALID, "there is no rank {} in a launch of {}", seat, header.ranks());
  }
  if (const Seat* known = ledger_.FindSeat(seat); known != nullptr && known->taken) {
    throw Fault(v1::CODE_BUSY, "rank {} has joined this launch already", RankOf(seat));
  }
  return seat;
}

Member* Job::FindPresent(MemberId id) {
  Member* member = ledger_.FindMember(id);
  return member != nullptr && member->presence == Member::kPresent ? member : nullptr;
}

void Job::Apply(Instant now, MemberId from, v1::Request& request, Effects& effects) {
  const Turn turn{now, effects};
  Member* member = FindPresent(from);
  if (member == nullptr) return;
  if (recovery_deadline_ || returning_.contains(from)) {
    Defer(turn, *member, request);
    Recover(turn);
  } else if (member->wait.kind != Wait::kNone) {
    Expel(turn, *member,
          Fault(v1::CODE_INVALID, "a request came while the last one was still unanswered")
              .AsLastReply());
  } else if (std::ranges::all_of(*request.mutable_updates(), [&](v1::Update& update) {
               return Accept(turn, *member, update);
             })) {
    Ask(turn, *member, request);
  }
  Settle(turn);
  if (!deadlines_.empty() && deadlines_.begin()->first <= now) Expire(now, effects);
}

void Job::Ask(Turn turn, Member& member, v1::Request& request) {
  if (!request.has_leave()) return Begin(turn, member, request);
  v1::Reply farewell;
  farewell.set_last(true);
  Expel(turn, member, std::move(farewell));
}

// False if the update was refused, and the member is gone.
bool Job::Accept(Turn turn, Member& member, v1::Update& update) {
  try {
    CheckRoom(member, update);
    CheckUpdate(ledger_, member, update, max_task_size_);
  } catch (const Fault& refusal) {
    Expel(turn, member, refusal.AsLastReply());
    return false;
  }
  // The record only borrows the update, which may lie in an arena.
  v1::Record record;
  record.set_member(member.id);
  record.unsafe_arena_set_allocated_update(&update);
  const absl::Cleanup give_back = [&] { std::ignore = record.unsafe_arena_release_update(); };
  const v1::Finish& finish = update.finish();
  const bool has_offspring = !finish.children().empty() || !finish.changes().empty();
  if (has_offspring && IsCall(finish.ids(0))) {
    record.set_caller(
        ledger_.FindMember(ledger_.FindTask(finish.ids(0)).batch->origin.caller)->seat_id);
    answer_needs_store_ = true;
  }
  if (!has_offspring && !finish.ids().empty() &&
      std::ranges::all_of(finish.ids(), [](TaskId id) { return id == 0 || IsCall(id); })) {
    ledger_.Apply(turn.now, record);
  } else {
    Commit(turn, record);
  }
  return true;
}

void Job::CheckRoom(const Member& member, const v1::Update& update) const {
  if (pressure_.refuse_tasks.empty() || update.has_receipt() || update.has_stop()) return;
  const Queue* queue = ledger_.FindQueue(update.submit().queue());
  const Account* account = queue != nullptr ? queue->FindAccount(member.seat_id) : nullptr;
  if (account != nullptr && account->submitted < account->known) return;  // it takes no new room
  const std::string& why = update.has_submit() ? pressure_.refuse_tasks : pressure_.refuse_results;
  if (!why.empty()) throw Fault(v1::CODE_LIMIT, "{}", why);
}

// Later updates were sent in the belief that a refused one held, so a refusal counts as a death.
void Job::Expel(Turn turn, Member& member, v1::Reply farewell) {
  const MemberId id = member.id;
  Remove(turn, member, farewell.code() != v1::CODE_OK);
  if (name().empty() && ledger_.present().empty()) farewell.set_notice(DescribeUntaken(ledger_));
  turn.effects.send.push_back({.to = id, .after_store = true, .reply = std::move(farewell)});
}

void Job::Lose(Instant now, MemberId member, Effects& effects) {
  if (Member* present = FindPresent(member)) {
    Remove({now, effects}, *present, true);
    Expire(now, effects);
  }
}

void Job::GiveUp(Instant now, MemberId member, Effects& effects) {
  if (Member* away = FindPresent(member)) {
    Remove({now, effects}, *away, true, !away->guest() && !ledger_.AnyResultFor(away->seat_id));
    Expire(now, effects);
  }
}

void Job::Remove(Turn turn, Member& member, bool died, bool may_return) {
  SpreadNews(turn);  // which may point to this member
  EndWait(turn, member);
  returning_.erase(member.id);
  v1::Record record;
  record.set_member(member.id);
  record.mutable_departure()->set_died(died);
  record.mutable_departure()->set_may_return(may_return);
  for (const TaskId id : ledger_.HeldBy(member)) record.mutable_departure()->add_held(id);
  Commit(turn, record);
}

void Job::Expire(Instant now, Effects& effects) {
  const Turn turn{now, effects};
  if (recovery_deadline_) Recover(turn);
  Settle(turn);
  if (deadlines_.empty() || deadlines_.begin()->first > now) return;
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    TimeOut(turn, *ledger_.FindMember(deadlines_.begin()->second));
  }
  Settle(turn);
}

std::optional<Instant> Job::deadline() const {
  std::optional<Instant> first = recovery_deadline_ ? recovery_deadline_ : pace_deadline_;
  if (!deadlines_.empty() && (!first || deadlines_.begin()->first < *first)) {
    first = deadlines_.begin()->first;
  }
  return first;
}

void Job::Commit(Turn turn, v1::Record& record) {
  turn.effects.store.Append(record);
  ledger_.Apply(turn.now, record);
}

}  // namespace lull
