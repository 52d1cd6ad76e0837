// A fake disk for one journal. A commit is first written and then synced, and a crash between the
// two loses it. tests/journal shows that the real file behaves so.
//
// It also replays each commit, and checks that this gives the state of the running job.
#pragma once

#include <map>

#include "core/job.h"
#include "journal/journal_store.h"

namespace lull::sim {

class Disk {
 public:
  // `live` gives the ledger whose commit is being written.
  std::unique_ptr<JournalStore> Open(std::function<const Ledger&()> live);
  bool exists() const { return exists_; }
  void Delete() { *this = {}; }

  bool has_unsynced() const { return unsynced_.has_value(); }
  void Sync();
  void Crash();
  void FailNextWrite() { fails_ = true; }
  bool will_fail() const { return fails_; }

  // By what is synced: the member's last update, and how many results it has had in the queue.
  uint64_t SequenceOf(MemberId member) const;
  uint64_t ResultsOf(SeatId seat, const std::string& queue) const;

 private:
  class Store;

  void Write(const JournalStore::Commit& commit, const Ledger& live);
  void Replay(const Rows& log);

  bool exists_ = false;
  bool fails_ = false;
  std::array<Rows, JournalStore::kParts> tables_;
  std::optional<JournalStore::Commit> unsynced_;
  std::unique_ptr<Ledger> replayed_ = std::make_unique<Ledger>();  // up to the last write
  std::map<MemberId, uint64_t> sequences_;
  std::map<std::pair<SeatId, std::string>, uint64_t> results_;
};

}  // namespace lull::sim
