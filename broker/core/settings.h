// What a job is told by the daemon that hosts it.
#pragma once

#include <cstdint>

namespace lull {

struct JobSettings {
  uint64_t max_task_size = 64 << 20;

  // No option sets these. The simulation makes them small, to reach in a few steps what a real job
  // reaches in millions.
  uint64_t pace_bytes = 4 << 20;  // a member may run twice this far ahead of what is stored
  uint64_t log_slack = 16 << 20;  // a log smaller than this is not worth a snapshot
  uint32_t queues_kept = 32;      // the newest queues, which are never retired
};

}  // namespace lull
