// When a wait of the client ends.
#pragma once

#include <chrono>

namespace lull {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr Deadline kNever = Deadline::max();
inline constexpr Deadline kAtOnce{};

inline Clock::duration InSeconds(double seconds) {
  return std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(seconds));
}

inline double SecondsOf(Clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace lull
