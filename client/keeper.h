// The thread that acts for a client while its program is busy elsewhere. It sleeps, with no timer
// set, until it is asked for something.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "wire/fd.h"

namespace lull {

class Keeper {
 public:
  // `on_reminder` runs on the keeper's thread.
  explicit Keeper(std::function<void()> on_reminder);
  ~Keeper();

  // Has `on_reminder` start within `delay`. Cheap if it is due already. For any thread.
  void RemindWithin(std::chrono::microseconds delay);

 private:
  void Run(const std::function<void()>& on_reminder);

  Fd timer_;
  Fd quit_;
  std::atomic<bool> reminder_set_ = false;
  std::thread thread_;
};

}  // namespace lull
