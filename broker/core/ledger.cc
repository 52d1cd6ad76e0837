#include "core/ledger.h"

#include "core/stored.h"

namespace lull {

void Ledger::Apply(Instant now, v1::Record& record) {
  ApplyKind(now, record);
  if (!vacated_.empty()) ForgetSeats();
}

void Ledger::ApplyKind(Instant now, v1::Record& record) {
  Member* member = FindMember(record.member());
  switch (record.kind_case()) {
    case v1::Record::kUpdate:
      return ApplyUpdate(now, *member, record);
    case v1::Record::kArrival:
      if (member == nullptr) header_.set_last_member(record.member());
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
    case v1::Record::kForfeit:
      return Forfeit(now, *member, record.forfeit());
    case v1::Record::kRetirement:
      return Retire(record.retirement());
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
      if (member.closes < UINT32_MAX) ++member.closes;
      return;
    case v1::Update::kStop:
      return Stop(now, member, update);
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
  if (queue.stopped) CancelWaiting(now, queue);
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
  Queue* queue = FindQueue(name);
  return queue != nullptr ? *queue : AddQueue(name);
}

Queue* Ledger::FindQueue(const std::string& name) {
  if (const auto found = queues_by_name_.find(name); found != queues_by_name_.end()) {
    return found->second;
  }
  const std::optional<v1::RetiredQueue> retired = retired_.Take(name);
  if (!retired) return nullptr;
  Queue& queue = AddQueue(name);
  SetFromStored(queue, retired->queue());
  if (queue.was_retired) header_.mutable_retired()->set_queues(header_.retired().queues() - 1);
  for (const v1::StoredAccount& stored : retired->accounts()) {
    if (seats_.contains(stored.seat())) {
      SetFromStored(AccountOf(SeatOf(stored.seat()), queue), stored);
    }
  }
  return &queue;
}

Queue& Ledger::AddQueue(const std::string& name) {
  Queue& queue = queues_.emplace_back();
  queue.name = name;
  queues_by_name_[name] = &queue;
  bytes_ += sizeof queue + 2 * name.size();
  return queue;
}

void Ledger::Retire(const v1::Retirement& retirement) {
  archive_.Seal();
  timeline_.Seal();
  v1::Header::Retired& sums = *header_.mutable_retired();
  sums.mutable_outcomes()->Resize(v1::Outcome_ARRAYSIZE, 0);
  absl::flat_hash_set<const Queue*> gone;
  for (const std::string& name : retirement.queues()) {
    const Queue& queue = QueueNamed(name);
    if (retired_.Add(queue)) sums.set_queues(sums.queues() + 1);
    for (int outcome = 0; outcome < sums.outcomes_size(); ++outcome) {
      sums.set_outcomes(outcome, sums.outcomes(outcome) + queue.outcomes[outcome]);
    }
    sums.set_retried(sums.retried() + queue.retried);
    for (const auto& [seat, account] : queue.accounts) --account.seat->accounts;
    bytes_ -= sizeof queue + 2 * name.size() + queue.accounts.size() * sizeof(Account) +
              queue.servers * kBytesToServe;
    queues_by_name_.erase(name);
    gone.insert(&queue);
  }
  const auto is_gone = [&](const Queue* queue) { return gone.contains(queue); };
  for (auto& [id, member] : members_) {
    absl::erase_if(member.serves, is_gone);
    std::erase_if(member.wait.queues, is_gone);
  }
  queues_.remove_if([&](const Queue& queue) { return is_gone(&queue); });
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
