// A queue, and what each submitter has in it.
#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/mailbox.h"
#include "core/rate.h"
#include "lull/v1/status.pb.h"

namespace lull {

struct Member;

// A submitter. It outlives its member for as long as it has tasks.
struct Seat {
  SeatId id = 0;
  Member* member = nullptr;
  uint64_t unfinished = 0;  // in all queues, descendants included
  uint32_t accounts = 0;
  bool taken = false;  // in this launch
};

// What one submitter has in one queue.
struct Account {
  bool Resubmitting() const { return submitted > 0 && submitted < known; }
  // Its death now would leave the queue's work incomplete.
  bool NeedsSubmitter() const;
  bool MayRelease() const { return !parked.empty() && !scanned; }

  Seat* seat = nullptr;
  Queue* queue = nullptr;
  uint64_t submitted = 0;  // not counting descendants
  // Its tasks in this queue, and their descendants in others.
  uint64_t unfinished = 0;
  bool closed = false;
  Mailbox mailbox;

  // From earlier launches.
  uint64_t known = 0;             // how many tasks they submitted
  std::vector<uint64_t> digests;  // of those, until all have been submitted again
  std::list<ParkedResult> parked;
  bool scanned = false;  // none of those can be released until more is submitted
};

struct Queue {
  static constexpr uint32_t kUsualAttempts = 3;

  struct Place {
    bool operator<(const Place& other) const {
      return priority != other.priority ? priority > other.priority : arrival < other.arrival;
    }
    double priority;
    uint64_t arrival;
    Batch* batch;
  };

  bool Ended() const { return finished || stopped; }
  void BeginLaunch() {
    attempts = kUsualAttempts;
    keep_open = finished = stopped = was_retired = false;
    lost_submitter = lost_server = "";
    outcomes = {};
    retried = 0;
    latest_failures.clear();
  }
  const Account* FindAccount(SeatId seat) const {
    const auto found = accounts.find(seat);
    return found == accounts.end() ? nullptr : &found->second;
  }

  std::string name;
  uint32_t attempts = kUsualAttempts;
  bool keep_open = false;
  bool finished = false;
  bool stopped = false;
  bool was_retired = false;    // its counts may lack those from before
  std::string lost_submitter;  // a member that died before its work here was over

  absl::btree_set<Place> line;  // the batches in which a task waits, next first
  absl::node_hash_map<SeatId, Account> accounts;
  std::vector<Member*> takers;  // those that wait for it, longest first
  uint32_t servers = 0;         // present members that have asked it for tasks
  bool served = false;          // a member has asked it for tasks
  bool called = false;          // since it was made or the daemon started
  std::string lost_server;      // the last of them, if it died

  uint64_t waiting = 0;
  uint64_t running = 0;
  uint64_t retried = 0;
  std::array<uint64_t, v1::Outcome_ARRAYSIZE> outcomes{};
  Rate rate;
  std::vector<v1::QueueStatus::Failure> latest_failures;
};

inline bool Account::NeedsSubmitter() const {
  const bool owed = unfinished > 0 || mailbox.added() > mailbox.sent();
  return submitted > 0 && !queue->Ended() && !queue->keep_open && (!closed || owed);
}

}  // namespace lull
