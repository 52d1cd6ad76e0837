// How long one thread may spin in a wait before it sleeps.
#pragma once

#include "process.h"
#include "wire/bell.h"

namespace lull::wait {

class SpinBudget {
 public:
  // At the start of a wait, and at each sign of life in it.
  void Restart(Clock::time_point now);

  // Asked every few looks.
  bool Allows(Clock::time_point now);

  // At the end of a wait.
  void Learn(Duration waited);

 private:
  static constexpr std::chrono::microseconds kLeast{25};
  static constexpr std::chrono::microseconds kMostCredit{2000};

  SpinTime own_core_{kLeast, std::chrono::microseconds(500)};
  SpinTime shared_core_{kLeast, std::chrono::microseconds(2500)};
  Clock::time_point last_look_;
  Duration spun_{};  // since Restart
  // Only where ranks outnumber cores. Spinning uses it up, and time earns it back.
  Duration credit_ = kMostCredit;
  bool overdrawn_ = false;
};

}  // namespace lull::wait
