// Queues that have left memory, so that a job can use a new one in each of any number of rounds.
// What is kept of each is enough to bring it back, and members cannot tell that it was away.
#pragma once

#include "core/queue.h"
#include "core/rows.h"
#include "wire/name_map.h"

namespace lull {

class RetiredQueues {
 public:
  // True if the queue holds no task or result, and no death can change what it will answer.
  static bool MayRetire(const Queue& queue);

  // False if a new queue of that name would be the same, so that nothing is kept.
  bool Add(const Queue& queue);
  std::optional<v1::RetiredQueue> Take(const std::string& name);

  // Only what guests have in a queue outlasts a launch.
  void BeginLaunch();
  void Store(Rows& rows) const;
  void Restore(const v1::StoredRetired& stored);

  uint64_t bytes() const { return queues_.bytes(); }

 private:
  NameMap queues_;
};

}  // namespace lull
