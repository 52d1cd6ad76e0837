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
  // `tend` runs on the keeper's thread.
  explicit Keeper(std::function<void()> tend);
  ~Keeper();

  // Has `tend` start within `delay`. Cheap if it is due already. For any thread.
  void RemindWithin(std::chrono::microseconds delay);

  // Has `tend` run once when the socket's other end closes, in place of any earlier socket's.
  void Watch(int socket);
  // True from then until the next Watch.
  bool hung_up() const { return hung_up_ == watched_; }

 private:
  enum Event : uint64_t { kQuit, kReminder, kFirstSocket };

  void Run();

  std::function<void()> tend_;
  Fd epoll_;
  Fd timer_;
  Fd quit_;
  std::atomic<uint64_t> watched_ =
      kFirstSocket;  // sockets are numbered, since an event may be stale
  std::atomic<uint64_t> hung_up_ = 0;
  std::atomic<bool> reminder_set_ = false;
  std::thread thread_;
};

}  // namespace lull
