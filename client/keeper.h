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
  // These run on the keeper's thread.
  Keeper(std::function<void()> on_reminder, std::function<void()> on_hang_up);
  ~Keeper();

  // Has `on_reminder` start within `delay`. Cheap if it is due already. For any thread.
  void RemindWithin(std::chrono::microseconds delay);

  // Has `on_hang_up` run once when the socket's other end closes. For any thread.
  void Watch(int socket);

 private:
  void Run();

  std::function<void()> on_reminder_;
  std::function<void()> on_hang_up_;
  Fd epoll_;
  Fd timer_;
  Fd quit_;
  std::atomic<bool> reminder_set_ = false;
  std::thread thread_;
};

}  // namespace lull
