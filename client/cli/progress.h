// How far a queue or a whole job has come, for `lull top` and `lull wait`.
#pragma once

#include <chrono>
#include <deque>

#include "cli/counts.h"
#include "cli/screen_line.h"

namespace lull::cli {

class Progress {
 public:
  // Adds a bar, and as much of the counts, the rate and the time left as the line has room for.
  // Call it now and then, since the rate comes from what it has seen.
  void Draw(const v1::QueueStatus& counts, ScreenLine& line);

 private:
  using Clock = std::chrono::steady_clock;

  double Rate(const v1::QueueStatus& counts);

  std::deque<std::pair<Clock::time_point, uint64_t>> seen_;  // how many had ended
};

}  // namespace lull::cli
