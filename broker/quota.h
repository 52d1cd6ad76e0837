// What one user takes of the daemon, against the limits. A user's jobs share one.
#pragma once

#include "core/job.h"
#include "options.h"

namespace lull {

struct Usage {
  uint64_t memory = 0;
  uint64_t disk = 0;
  uint64_t links = 0;
};

class Quota {
 public:
  explicit Quota(const Options& limits) : limits_(limits) {}

  // One job's share has changed.
  void Update(const Usage& before, const Usage& now);
  // Of the named jobs that are not running.
  void SetShelved(uint64_t disk) { shelved_disk_ = disk; }

  uint64_t max_memory() const { return limits_.max_user_memory; }
  void Describe(Pressure& pressure) const;
  // Far over the memory limit, even with room for the largest message.
  bool Overdrawn() const;
  bool HasLinkToSpare() const { return total_.links < limits_.max_user_connections; }
  // Twice as many, which leaves room to tell other nodes of the limit.
  bool HasTrunkToSpare() const { return total_.links / 2 < limits_.max_user_connections; }
  // Each throws a Fault if the user may have no more. `counted` says that the new link is already
  // in the total.
  void CheckLink(bool counted = false) const;
  void CheckJob(uint64_t jobs) const;

 private:
  const Options& limits_;
  Usage total_;
  uint64_t shelved_disk_ = 0;
};

}  // namespace lull
