#include "disk.h"

#include "core/invariants.h"

namespace lull::sim {
namespace {

void Same(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(fmt::format("a replay gives other {}", what));
}

// A replay packs results otherwise, and so may keep some for longer.
std::vector<TaskId> ResultsFrom(const Account& account, uint64_t position) {
  std::vector<TaskId> ids;
  for (const v1::Results& pack : account.mailbox.packs()) {
    for (int at = 0; at < pack.ids_size(); ++at) {
      if (pack.position() + at >= position) ids.push_back(pack.ids(at));
    }
  }
  for (const ParkedResult& parked : account.parked) ids.push_back(parked.id);
  return ids;
}

void CompareQueue(const Queue& live, const Queue& again) {
  const auto state = [](const Queue& queue) {
    return std::tie(queue.attempts, queue.keep_open, queue.finished, queue.stopped);
  };
  Same(state(live) == state(again), "states of a queue");
  Same(live.lost_submitter == again.lost_submitter, "lost submitters");
  for (const auto& [seat, account] : live.accounts) {
    const Account* other = again.FindAccount(seat);
    const auto counts = [](const Account& any) {
      return std::tuple(any.submitted, any.known, any.unfinished, any.closed, any.mailbox.added());
    };
    Same(other != nullptr && counts(account) == counts(*other), "accounts");
    const uint64_t position = account.mailbox.sent();
    Same(ResultsFrom(account, position) == ResultsFrom(*other, position), "results");
  }
}

std::vector<std::tuple<TaskId, int, std::string_view>> TasksOf(const Ledger& ledger) {
  std::vector<std::tuple<TaskId, int, std::string_view>> tasks;
  for (const auto& [id, batch] : ledger.batches()) {
    for (uint32_t at = 0; at < batch->size() && !IsCall(id); ++at) {
      const Task& task = batch->tasks[at];
      if (task.phase != Task::kEnded) tasks.emplace_back(id + at, task.deaths, batch->DataOf(at));
    }
  }
  return tasks;
}

std::vector<std::string> ValuesOf(const Ledger& ledger) {
  Rows rows;
  ledger.values().Store(rows);
  std::vector<std::string> values;
  rows.ForEach([&](const v1::Record& record) { values.push_back(record.SerializeAsString()); });
  std::ranges::sort(values);
  return values;
}

// Who holds what, calls and their counts are not stored.
void Compare(const Ledger& live, Ledger& again) {
  for (const Queue& queue : live.queues()) CompareQueue(queue, again.QueueNamed(queue.name));
  Same(TasksOf(live) == TasksOf(again), "tasks");
  Same(ValuesOf(live) == ValuesOf(again), "values");
  Same(live.first_death() == again.first_death(), "deaths");
  Same(live.AllRanksArrived() == again.AllRanksArrived(), "arrivals");
  const auto state = [](const auto& entry) {
    return std::tie(entry.first, entry.second.presence, entry.second.may_return);
  };
  Same(std::ranges::equal(live.members(), again.members(), {}, state, state), "members");
  CheckInvariants(again);
}

}  // namespace

class Disk::Store final : public JournalStore {
 public:
  Store(Disk& disk, std::function<const Ledger&()> live) : disk_(disk), live_(std::move(live)) {}

  const std::optional<Damage>& damage() const override { return no_damage_; }
  uint64_t rows(Part part) const override { return disk_.tables_[part].rows().size(); }
  uint64_t bytes() const override { return 0; }
  void Read(Part part, const std::function<bool(std::string_view)>& visit,
            uint64_t skipped) override {
    while (skipped < rows(part) && visit(disk_.tables_[part].rows()[skipped])) ++skipped;
  }
  void Write(const Commit& commit) override { disk_.Write(commit, live_()); }
  void Close() override {}
  void Discard() override { disk_.Delete(); }

 private:
  Disk& disk_;
  std::function<const Ledger&()> live_;
  const std::optional<Damage> no_damage_;
};

std::unique_ptr<JournalStore> Disk::Open(std::function<const Ledger&()> live) {
  exists_ = true;
  return std::make_unique<Store>(*this, std::move(live));
}

void Disk::Write(const JournalStore::Commit& commit, const Ledger& live) {
  if (std::exchange(fails_, false)) throw Fault(v1::CODE_STORAGE, "the disk is full");
  unsynced_ = commit;
  if (commit.replaces_log) replayed_ = std::make_unique<Ledger>();
  Replay(commit.rows[JournalStore::kLog]);
  Compare(live, *replayed_);
}

void Disk::Replay(const Rows& log) {
  log.ForEach([&](v1::Record& record) { replayed_->Apply({}, record); });
}

void Disk::Sync() {
  JournalStore::Commit commit = *std::exchange(unsynced_, std::nullopt);
  if (commit.replaces_log) tables_[JournalStore::kLog] = {};
  if (commit.clears_retries) tables_[JournalStore::kRetries] = {};
  for (size_t part = 0; part < tables_.size(); ++part) {
    tables_[part].Append(std::move(commit.rows[part]));
  }
  for (const auto& [id, member] : replayed_->members()) sequences_[id] = member.sequence;
  for (const Queue& queue : replayed_->queues()) {
    for (const auto& [seat, account] : queue.accounts) {
      results_[{seat, queue.name}] = account.mailbox.added();
    }
  }
}

void Disk::Crash() {
  if (!std::exchange(unsynced_, std::nullopt)) return;
  replayed_ = std::make_unique<Ledger>();
  Replay(tables_[JournalStore::kLog]);
}

uint64_t Disk::SequenceOf(MemberId member) const {
  return sequences_.contains(member) ? sequences_.at(member) : 0;
}

uint64_t Disk::ResultsOf(SeatId seat, const std::string& queue) const {
  return results_.contains({seat, queue}) ? results_.at({seat, queue}) : 0;
}

}  // namespace lull::sim
