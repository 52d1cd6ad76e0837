// Who ran which task when, for `lull trace`. It is only written down, and decides nothing.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "core/member.h"

namespace lull {

class Timeline {
 public:
  // `task` has just gone into `member`'s hands, or is about to leave them.
  void Note(Instant now, v1::Timeline::Kind kind, const Member& member, TaskRef task);

  Rows Take();
  // Ends the open record, as it must be before a queue is destroyed.
  void Seal();

 private:
  struct Event {
    Instant when;
    v1::Timeline::Kind kind = v1::Timeline::STARTED;
    MemberId member = 0;
    TaskId next_id = 0;  // the task that would continue it
    TaskId parent = 0;
  };

  v1::Record open_;
  Event last_;
  absl::flat_hash_map<MemberId, uint32_t> members_;  // their places in the open record
  absl::flat_hash_map<const Queue*, uint32_t> queues_;
  Rows sealed_;
};

}  // namespace lull
