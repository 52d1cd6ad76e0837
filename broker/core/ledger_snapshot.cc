// The ledger as records, and back.
#include <span>

#include "core/ledger.h"
#include "core/stored.h"
#include "wire/payloads.h"

namespace lull {
namespace {

constexpr size_t kDigestsPerRecord = 8192;

void Store(const Member& member, Rows& rows) {
  v1::Record record;
  record.set_member(member.id);
  v1::StoredMember& stored = *record.mutable_stored_member();
  *stored.mutable_arrival() = member.arrival;
  if (member.presence != Member::kPresent) {
    stored.mutable_departure()->set_died(member.presence == Member::kDied);
    stored.mutable_departure()->set_may_return(member.may_return);
  }
  stored.set_sequence(member.sequence);
  stored.set_ended(member.ended);
  stored.set_closes(member.closes);
  if (!member.last_answer.ids().empty()) *stored.mutable_answer() = member.last_answer;
  stored.mutable_forfeited()->Add(member.forfeited.begin(), member.forfeited.end());
  rows.Append(record);
}

void Store(const Account& account, Rows& rows) {
  v1::Record record;
  const auto address = [&](auto* stored) -> auto& {
    stored->Clear();
    stored->set_seat(account.seat->id);
    stored->set_queue(account.queue->name);
    return *stored;
  };
  (*record.mutable_stored_account() = AsStored(account)).set_queue(account.queue->name);
  rows.Append(record);

  for (std::span digests(account.digests); !digests.empty();) {
    const auto some = digests.first(std::min(digests.size(), kDigestsPerRecord));
    address(record.mutable_stored_digests()).mutable_digests()->Add(some.begin(), some.end());
    rows.Append(record);
    digests = digests.subspan(some.size());
  }
  for (const v1::Results& pack : account.mailbox.packs()) {
    *address(record.mutable_stored_results()).mutable_results() = pack;
    rows.Append(record);
  }
  for (auto parked = account.parked.begin(); parked != account.parked.end(); rows.Append(record)) {
    address(record.mutable_stored_results()).set_parked(true);
    v1::Results& pack = *record.mutable_stored_results()->mutable_results();
    do {
      Append(pack, parked++->View());
    } while (parked != account.parked.end() && HasRoom(pack, parked->View()));
  }
}

void Store(const Queue& queue, Rows& rows) {
  v1::Record record;
  (*record.mutable_stored_queue() = AsStored(queue)).mutable_settings()->set_queue(queue.name);
  rows.Append(record);
  for (const auto& [seat, account] : queue.accounts) Store(account, rows);
}

void Store(const Batch& batch, Rows& rows) {
  // An attempt that is running counts once its worker has claimed the task again.
  const auto history = [&](uint32_t at) {
    const Task& task = batch.tasks[at];
    return std::tuple(task.phase == Task::kEnded,
                      task.attempts - (task.phase == Task::kRunning ? 1 : 0), task.deaths);
  };
  for (uint32_t begin = 0, end = 0; begin < batch.size(); begin = end) {
    while (end < batch.size() && history(end) == history(begin)) ++end;
    const auto [ended, attempts, deaths] = history(begin);
    if (ended) continue;
    v1::Record record;
    StoreTasks(batch, begin, end, *record.mutable_stored_tasks());
    record.mutable_stored_tasks()->set_attempts(attempts);
    record.mutable_stored_tasks()->set_deaths(deaths);
    if (batch.queue->stopped) record.mutable_stored_tasks()->set_holder(batch.tasks[begin].holder);
    rows.Append(record);
  }
}

}  // namespace

Rows Ledger::Snapshot() const {
  Rows rows;
  v1::Record record;
  *record.mutable_header() = header_;
  rows.Append(record);
  for (const auto& [id, member] : members_) Store(member, rows);
  for (const Queue& queue : queues_) Store(queue, rows);
  retired_.Store(rows);
  values_.Store(rows);
  std::vector<const Batch*> batches;
  for (const auto& [id, batch] : batches_) {
    if (!IsCall(id)) batches.push_back(batch.get());
  }
  std::ranges::sort(batches, {}, &Batch::arrival);
  for (const Batch* batch : batches) Store(*batch, rows);
  return rows;
}

void Ledger::Restore(Instant now, v1::Record& record) {
  const auto account_of = [&](const auto& stored) -> Account& {
    return AccountOf(SeatOf(stored.seat()), QueueNamed(stored.queue()));
  };
  if (record.has_header()) {
    header_ = record.header();
  } else if (record.has_stored_member()) {
    RestoreMember(now, record.member(), record.stored_member());
  } else if (record.has_stored_queue()) {
    SetFromStored(QueueNamed(record.stored_queue().settings().queue()), record.stored_queue());
  } else if (record.has_stored_retired()) {
    retired_.Restore(record.stored_retired());
  } else if (record.has_stored_account()) {
    SetFromStored(account_of(record.stored_account()), record.stored_account());
  } else if (record.has_stored_digests()) {
    const auto& digests = record.stored_digests().digests();
    Account& account = account_of(record.stored_digests());
    account.digests.insert(account.digests.end(), digests.begin(), digests.end());
    // The account may be new, if its queue was retired or its clone forgotten.
    account.known = std::max<uint64_t>(account.known, account.digests.size());
    bytes_ += digests.size() * sizeof(uint64_t);
  } else if (record.has_stored_results()) {
    RestoreResults(account_of(record.stored_results()), record.stored_results());
  } else if (record.has_stored_tasks()) {
    RestoreTasks(*record.mutable_stored_tasks());
  } else if (record.has_stored_value()) {
    values_.Restore(record.stored_value());
  }
}

void Ledger::RestoreMember(Instant now, MemberId id, const v1::StoredMember& stored) {
  Member& member = Arrive(now, id, stored.arrival());
  member.sequence = stored.sequence();
  member.ended = stored.ended();
  member.closes = stored.closes();
  member.forfeited.insert(stored.forfeited().begin(), stored.forfeited().end());
  KeepAnswer(member, stored.answer());
  if (stored.has_departure()) Depart(now, member, stored.departure());
}

void Ledger::RestoreResults(Account& account, const v1::StoredResults& stored) {
  const v1::Results& pack = stored.results();
  PayloadReader reader(pack.payloads());
  for (int at = 0; at < pack.ids_size(); ++at) {
    const Result result{pack.ids(at), pack.indexes(at), ParentAt(pack, at), pack.outcomes(at),
                        reader.Next()};
    stored.parked() ? Park(account, result) : Mail(account, result);
  }
}

void Ledger::RestoreTasks(v1::StoredTasks& stored) {
  v1::Submit& tasks = *stored.mutable_tasks();
  if (Revive(tasks.first_id())) return;
  Seat& seat = SeatOf(stored.seat());
  Queue& queue = QueueNamed(tasks.queue());
  const Origin origin{.account = &AccountOf(seat, queue),
                      .root = &AccountOf(seat, QueueNamed(stored.root_queue())),
                      .parent = stored.parent(),
                      .index = stored.index()};
  const int count = tasks.tasks().sizes_size();
  Add(queue, tasks.first_id(), origin, tasks.priority(), *tasks.mutable_tasks());
  for (int at = 0; at < count && stored.attempts() + stored.deaths() + stored.holder() > 0; ++at) {
    const TaskRef task = FindTask(tasks.first_id() + at);
    task->attempts = stored.attempts();
    task->deaths = stored.deaths();
    if (stored.holder() != 0) Spare(task, members_.at(stored.holder()));
  }
}

}  // namespace lull
