#include "core/job.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/ranges.h>

#include "core/checks.h"
#include "core/ending.h"
#include "core/invariants.h"
#include "wire/protocol.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull {
namespace {

constexpr std::chrono::milliseconds kTimerSlack{100};
constexpr std::chrono::seconds kTimeToRead{1};

}  // namespace

std::string Job::Launch(Instant now, const v1::Header& header, const Rows& history,
                        Effects& effects) {
  ledger_.BeginLaunch(now, header, history);
  if (!name().empty()) ledger_.StartArchiving();
  stoppers_.clear();
  suspected_slip_.reset();
  queues_in_use_ = ledger_.queues().size();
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

void Job::NoteDamage(Instant now, const std::string& damage, Effects& effects) {
  v1::Record record;
  (*record.mutable_header() = ledger_.header()).set_damage(damage);
  Commit({now, effects}, record);
}

bool Job::IsOutdated(const v1::Join& join) const {
  const uint64_t job = join.has_rank() ? join.rank().job() : join.outlast();
  return join.launcher() != 0 &&
         (join.launcher() != ledger_.header().launcher() || job != ledger_.header().id());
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
    record.set_member(ledger_.NextMemberId());
    arrival.set_seat(SeatFor(join, record.member()));
    arrival.set_protocol(join.protocol());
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
  welcome.set_max_task_size(settings_.max_task_size);
  welcome.set_pace_bytes(settings_.pace_bytes);
  welcome.set_protocol(kProtocol);
  welcome.set_recovering(recovery_deadline_.has_value());
  return welcome;
}

SeatId Job::SeatFor(const v1::Join& join, MemberId id) {
  const v1::Header& header = ledger_.header();
  const SeatId guest_seat = kGuestSeat | id;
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
  } else if (IsOutdated(join)) {
    throw Fault(v1::CODE_NO_JOB, "the launch of rank {} has ended, and the job has had another",
                seat);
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
  try {
    if (member->arrival.protocol() != kProtocol) CheckUnderstood(request);
    if (recovery_deadline_ || returning_.contains(from)) {
      Defer(*member, request);
    } else if (member->wait.kind != Wait::kNone) {
      throw Fault(v1::CODE_INVALID, "a request came while the last one was still unanswered");
    } else {
      member->unconfirmed.clear();
      const auto accept = [&](v1::Update& update) { return Accept(turn, *member, update); };
      if (std::ranges::all_of(*request.mutable_updates(), accept)) Ask(turn, *member, request);
    }
  } catch (const Fault& refusal) {
    Expel(turn, *member, refusal);
  }
  if (recovery_deadline_ || returning_.contains(from)) Recover(turn);
  Settle(turn);
  if (!deadlines_.empty() && deadlines_.begin()->first <= now) Expire(now, effects);
}

void Job::Ask(Turn turn, Member& member, v1::Request& request) {
  request.has_leave() ? Leave(turn, member) : Begin(turn, member, request);
}

void Job::Leave(Turn turn, Member& member) {
  std::vector<std::string> notices;
  if (const std::string lost = DescribeUncollected(ledger_, member); !lost.empty()) {
    const std::string notice = fmt::format("{} never collected {}", member.Name(), lost);
    if (name().empty() || member.guest()) notices.push_back(notice);
    if (!member.guest() && !member.unused_queue.empty())
      suspected_slip_ = {member.unused_queue, notice};
  }
  const MemberId id = member.id;
  Remove(turn, member, /*died=*/false);
  if (name().empty() && ledger_.present().empty()) notices.push_back(DescribeUntaken(ledger_));
  std::erase(notices, "");
  v1::Reply farewell = ledger_.owners_present() == 0 ? JudgeSlip() : v1::Reply();
  farewell.set_notice(fmt::format("{}", fmt::join(notices, "; ")));
  farewell.set_last(true);
  turn.effects.send.push_back({.to = id, .after_store = true, .reply = std::move(farewell)});
}

// For the last rank to leave. Until then a worker may yet come to the queue, whose name is then
// right, though it got no task.
v1::Reply Job::JudgeSlip() {
  const std::optional<Slip> slip = std::exchange(suspected_slip_, std::nullopt);
  const Queue* queue = slip ? ledger_.FindQueue(slip->queue) : nullptr;
  if (queue == nullptr || !IsUnused(*queue)) return {};
  return Fault(v1::CODE_INVALID,
               "{}, but collected from \"{}\", which nobody has used; is that name misspelt?",
               slip->loss, slip->queue)
      .AsReply();
}

// False if the update was refused, and the member is gone.
bool Job::Accept(Turn turn, Member& member, v1::Update& update) {
  try {
    CheckRoom(member, update);
    CheckUpdate(ledger_, member, update, settings_.max_task_size);
  } catch (const Fault& refusal) {
    Expel(turn, member, refusal);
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
  if (!update.spared().empty()) stoppers_[member.id] = turn.now + kTimeToFinishSpared;
  return true;
}

void Job::CheckRoom(const Member& member, const v1::Update& update) {
  if (pressure_.refuse_tasks.empty() || update.has_receipt() || update.has_stop()) return;
  const Queue* queue = ledger_.FindQueue(update.submit().queue());
  const Account* account = queue != nullptr ? queue->FindAccount(member.seat_id) : nullptr;
  if (account != nullptr && account->submitted < account->known) return;  // it takes no new room
  const std::string& why = update.has_submit() ? pressure_.refuse_tasks : pressure_.refuse_results;
  if (!why.empty()) throw Fault(v1::CODE_LIMIT, "{}", why);
}

// Later updates were sent in the belief that a refused one held, so a refusal counts as a death.
void Job::Expel(Turn turn, Member& member, const Fault& refusal) {
  const MemberId id = member.id;
  Remove(turn, member, /*died=*/true);
  turn.effects.send.push_back({.to = id, .after_store = true, .reply = refusal.AsLastReply()});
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
  stoppers_.erase(member.id);
  ledger_.TakeBackUnconfirmed(member);
  // Whether a submitter is lost depends on what it was sent, which a replay must know too.
  if (died && ledger_.FindSeat(member.seat_id)->accounts > 0) {
    for (const Queue& queue : ledger_.queues()) {
      const Account* account = queue.FindAccount(member.seat_id);
      if (account != nullptr) Acknowledge(turn, member, *account, account->mailbox.sent());
    }
  }
  v1::Record record;
  record.set_member(member.id);
  record.mutable_departure()->set_died(died);
  record.mutable_departure()->set_may_return(may_return);
  for (const TaskId id : ledger_.HeldBy(member)) record.mutable_departure()->add_held(id);
  Commit(turn, record);
}

void Job::Acknowledge(Turn turn, const Member& member, const Account& account, uint64_t received) {
  if (received <= account.mailbox.acknowledged()) return;
  v1::Record record;
  record.set_member(member.id);
  v1::Receipt& receipt = *record.mutable_update()->mutable_receipt();
  receipt.set_queue(account.queue->name);
  receipt.set_received(received);
  Commit(turn, record);
}

void Job::Forfeit(Turn turn, Member& member) {
  stoppers_.erase(member.id);
  v1::Record record;
  record.set_member(member.id);
  // A worker that finishes its answer, stops, and goes on with the rest of its batch loses nothing.
  record.mutable_forfeit()->set_of_answer(member.finished_none);
  Commit(turn, record);
}

// Each look at all queues follows the making of as many new ones, so it costs little for each.
void Job::RetireQueues(Turn turn) {
  const size_t count = ledger_.queues().size();
  if (count <= 2 * std::max<size_t>(queues_in_use_, settings_.queues_kept)) return;
  absl::flat_hash_set<const Queue*> awaited;
  for (const Member* member : ledger_.present()) {
    if (member->wait.kind != Wait::kNone) {
      awaited.insert(member->wait.queues.begin(), member->wait.queues.end());
    }
  }
  v1::Record record;
  auto queue = ledger_.queues().begin();
  for (size_t left = count - settings_.queues_kept; left > 0; --left, ++queue) {
    // The commands ask a named job's status for each queue's failures.
    const bool has_failures = !name().empty() && queue->outcomes[v1::OUTCOME_FAILED] > 0;
    if (!has_failures && !awaited.contains(&*queue) && RetiredQueues::MayRetire(*queue)) {
      record.mutable_retirement()->add_queues(queue->name);
    }
  }
  if (record.has_retirement()) Commit(turn, record);
  queues_in_use_ = ledger_.queues().size();
}

void Job::Expire(Instant now, Effects& effects) {
  const Turn turn{now, effects};
  if (recovery_deadline_ || !returning_.empty()) Recover(turn);
  for (auto entry = stoppers_.begin(); entry != stoppers_.end() && !recovery_deadline_;) {
    auto& [id, due] = *entry++;
    if (due > now || returning_.contains(id)) continue;
    // If we are late, we were frozen or out of reach, and the finish may be waiting to be read.
    if (now - due > kTimerSlack) {
      due = now + kTimeToRead;
    } else {
      Forfeit(turn, *ledger_.FindMember(id));
    }
  }
  Settle(turn);
  if (deadlines_.empty() || deadlines_.begin()->first > now) return;
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    TimeOut(turn, *ledger_.FindMember(deadlines_.begin()->second));
  }
  Settle(turn);
}

std::optional<Instant> Job::deadline() const {
  std::optional<Instant> first = recovery_deadline_;
  const auto consider = [&](Instant due) { first = std::min(first.value_or(due), due); };
  if (pace_deadline_) consider(*pace_deadline_);
  if (!deadlines_.empty()) consider(deadlines_.begin()->first);
  for (const auto& [id, due] : stoppers_) {
    if (!recovery_deadline_ && !returning_.contains(id)) consider(due);
  }
  return first;
}

void Job::CheckInvariants() const {
  lull::CheckInvariants(ledger_);
  size_t timed = 0;
  size_t paced = 0;
  for (const Member* member : ledger_.present()) {
    const Wait& wait = member->wait;
    timed += wait.deadline ? deadlines_.count({*wait.deadline, member->id}) : 0;
    paced += wait.kind == Wait::kRoom ? 1 : 0;
    Require(stoppers_.contains(member->id) == !member->spared.empty(),
            "spared tasks, and only they, have a time to be forfeited");
  }
  Require(timed == deadlines_.size(), "each deadline is that of a waiting member");
  Require(paced == paced_.size(), "the paced members are those that wait for room");
}

void Job::Commit(Turn turn, v1::Record& record) {
  turn.effects.store.Append(record);
  ledger_.Apply(turn.now, record);
}

}  // namespace lull
