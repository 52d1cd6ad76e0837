// Events a second over the recent past, measured without a timer.
#pragma once

#include <algorithm>

#include "core/effects.h"

namespace lull {

class Rate {
 public:
  void Count(Instant now) {
    if (now - start_ >= kWindow) {
      earlier_ = now - start_ < 2 * kWindow ? std::exchange(current_, 0) : 0;
      earlier_start_ = earlier_ == 0 ? now : start_;
      current_ = 0;
      start_ = now;
    }
    ++current_;
  }

  double PerSecond(Instant now) const {
    if (now - start_ >= 2 * kWindow) return 0;
    return static_cast<double>(earlier_ + current_) /
           std::max(SecondsBetween(earlier_start_, now), 1.0);
  }

 private:
  static constexpr std::chrono::seconds kWindow{5};

  Instant earlier_start_;
  Instant start_;
  uint64_t earlier_ = 0;
  uint64_t current_ = 0;
};

}  // namespace lull
