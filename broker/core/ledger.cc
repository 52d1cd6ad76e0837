#include "core/ledger.h"

namespace lull {

void Ledger::Apply(Instant now, v1::Record& record) {
  ApplyKind(now, record);
  if (!vacated_.empty()) ForgetGuests();
}

void Ledger::ApplyKind(Instant now, v1::Record& record) {
  Member* member = FindMember(record.member());
  switch (record.kind_case()) {
    case v1::Record::kUpdate:
      return ApplyUpdate(now, *member, record);
    case v1::Record::kArrival:
      Arrive(now, record.member(), record.arrival());
      return;
    case v1::Record::kDeparture:
      return Depart(now, *member, record.departure());
    case v1::Record::kEnding: {
      Queue& queue = QueueNamed(record.ending().queue());
      queue.finished = true;
      return Announce(queue);
    }
    case v1::Record::kRelease:
      return Release(AccountOf(SeatOf(member->seat_id), QueueNamed(record.release().queue())));
    default:
      return Restore(now, record);
  }
}

void Ledger::ApplyUpdate(Instant now, Member& member, v1::Record& record) {
  v1::Update& update = *record.mutable_update();
  member.sequence = std::max(member.sequence, update.sequence());
  switch (update.kind_case()) {
    case v1::Update::kSubmit:
      return Submit(now, member, *update.mutable_submit());
    case v1::Update::kFinish:
      return Finish(now, member, *update.mutable_finish(),
                    record.has_caller() ? std::optional(record.caller()) : std::nullopt);
    case v1::Update::kClose:
      AccountOf(SeatOf(member.seat_id), QueueNamed(update.close())).closed = true;
      ++member.closes;
      return;
    case v1::Update::kStop: {
      Queue& queue = QueueNamed(update.stop());
      queue.stopped = true;
      Cancel(now, queue);
      return Announce(queue);
    }
    case v1::Update::kChange:
      return values_.Change(update.change(),
                            member.guest() ? std::nullopt : std::optional(member.seat_id));
    case v1::Update::kConfigure: {
      const v1::Configure& settings = update.configure();
      Queue& queue = QueueNamed(settings.queue());
      if (settings.has_attempts()) queue.attempts = settings.attempts();
      if (settings.has_keep_open()) queue.keep_open = settings.keep_open();
      return;
    }
    case v1::Update::kReceipt:
      return Acknowledge(AccountOf(SeatOf(member.seat_id), QueueNamed(update.receipt().queue())),
                         update.receipt().received());
    case v1::Update::kAppendTo: {
      Account& account = AccountOf(SeatOf(member.seat_id), QueueNamed(update.append_to()));
      return PassKnown(account, account.known - std::min(account.known, account.submitted));
    }
    case v1::Update::KIND_NOT_SET:
      return;
  }
}

void Ledger::Submit(Instant now, const Member& member, v1::Submit& submit) {
  Queue& queue = QueueNamed(submit.queue());
  Account& account = AccountOf(SeatOf(member.seat_id), queue);
  v1::Payloads& tasks = *submit.mutable_tasks();
  const TaskId first_id = submit.first_id() + SkipKnown(account, tasks);
  if (tasks.sizes().empty()) return;
  if (archiving_) archive_.NoteSubmitted(account, tasks);
  const Origin origin{.account = &account, .root = &account, .index = account.submitted};
  account.submitted += tasks.sizes_size();
  Add(queue, first_id, origin, submit.priority(), tasks);
  if (queue.stopped) Cancel(now, queue);
}

void Ledger::Acknowledge(Account& account, uint64_t received) {
  bytes_ -= account.mailbox.bytes();
  account.mailbox.Acknowledge(received);
  bytes_ += account.mailbox.bytes();
}

void Ledger::EndReplay() {
  news_ = {};
  for (Queue& queue : queues_) queue.rate = {};
}

Archive::Additions Ledger::TakeArchive() {
  Archive::Additions additions = archive_.TakeAdditions();
  additions.timeline = timeline_.Take();
  return additions;
}

Queue& Ledger::QueueNamed(const std::string& name) {
  Queue*& queue = queues_by_name_[name];
  if (queue == nullptr) {
    queue = &queues_.emplace_back();
    queue->name = name;
    bytes_ += sizeof(Queue) + 2 * name.size();
  }
  return *queue;
}

Queue* Ledger::FindQueue(const std::string& name) const {
  const auto found = queues_by_name_.find(name);
  return found == queues_by_name_.end() ? nullptr : found->second;
}

Account& Ledger::AccountOf(Seat& seat, Queue& queue) {
  const auto [entry, fresh] = queue.accounts.try_emplace(seat.id);
  Account& account = entry->second;
  if (fresh) {
    account.seat = &seat;
    account.queue = &queue;
    ++seat.accounts;
    bytes_ += sizeof account;
  }
  return account;
}

Seat& Ledger::SeatOf(SeatId id) { return seats_.try_emplace(id, Seat{.id = id}).first->second; }

const Seat* Ledger::FindSeat(SeatId id) const {
  const auto found = seats_.find(id);
  return found == seats_.end() ? nullptr : &found->second;
}

void Ledger::Announce(Queue& queue) {
  if (!queue.takers.empty()) news_.queues.push_back(&queue);
}

}  // namespace lull
