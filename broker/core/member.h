// A member of a job, and what it waits for.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/effects.h"
#include "core/queue.h"

namespace lull {

struct Wait {
  enum Kind { kNone, kTake, kCollect, kCall, kRoom };

  bool Untimed() const { return kind != kNone && kind != kRoom && !deadline; }
  bool UntimedTake() const { return kind == kTake && !deadline; }
  bool Lists(const Queue& queue) const { return std::ranges::count(queues, &queue) != 0; }

  Kind kind = kNone;
  std::vector<Queue*> queues;  // of the last wait, once it is over
  uint32_t most = 0;           // for a take
  TaskId call = 0;
  std::optional<Instant> deadline;
};

struct Member {
  enum Presence { kPresent, kLeft, kDied };

  bool guest() const { return IsGuest(seat_id); }
  std::string Name() const {
    if (guest()) return fmt::format("guest {}", id);
    if (CloneOf(seat_id) == 0) return fmt::format("rank {}", RankOf(seat_id));
    return fmt::format("clone {} of rank {}", CloneOf(seat_id), RankOf(seat_id));
  }

  MemberId id = 0;
  SeatId seat_id = 0;
  v1::Arrival arrival;
  uint64_t sequence = 0;  // of its last update
  Presence presence = kPresent;
  bool may_return = false;  // though it counts as dead

  Wait wait;
  Instant since;  // when it last began or ceased to wait or to work
  uint64_t held = 0;
  uint64_t ended = 0;
  uint32_t closes = 0;  // stops at its largest value
  TaskId next_id = 0;   // for children and calls that come without one
  // Tasks that were cancelled or withdrawn in its hands. Their answers are dropped without blame.
  absl::flat_hash_set<TaskId> excused;
  absl::flat_hash_set<Queue*> serves;
  // The answer to its last call, until it asks anew. It is kept if a relay may lose it, or if to
  // serve the call again would repeat children or changes.
  v1::Results last_answer;
  // Handed out with Tasks.confirm, and it has not been heard from since.
  std::vector<TaskId> unconfirmed;
  // It held these when it stopped their queue, and may still finish them.
  absl::btree_set<TaskId> spared;
  absl::flat_hash_set<TaskId> forfeited;  // those that it did not finish in time, if that matters
  bool finished_none = false;             // of the tasks of its last take
  std::string unused_queue;  // one that it collected from, and that nobody else had named
};

}  // namespace lull
