// How far a queue or a whole job has come, for `lull top`, `lull wait` and `lull results`.
#pragma once

#include <chrono>
#include <deque>

#include "cli/screen_line.h"
#include "lull/v1/status.pb.h"

namespace lull::cli {

inline uint64_t Unfinished(const v1::QueueStatus& counts) {
  return counts.waiting() + counts.running();
}
inline uint64_t Ended(const v1::QueueStatus& counts) {
  return counts.done() + counts.failed() + counts.cancelled();
}
inline uint64_t Total(const v1::QueueStatus& counts) { return Unfinished(counts) + Ended(counts); }

// "97 of 100 tasks succeeded, 3 failed", and what to do about it.
std::string Verdict(const v1::QueueStatus& counts);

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
