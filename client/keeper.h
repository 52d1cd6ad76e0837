// The thread that acts for a client while its program is busy elsewhere. It sleeps, with no timer
// set, until it is asked for something.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "deadline.h"
#include "wire/fd.h"

namespace lull {

class Keeper {
 public:
  Keeper();
  ~Keeper() { Stop(); }

  // `tend` runs on the keeper's thread, and must not throw.
  void Start(std::function<void()> tend);
  void Stop();

  // Has `tend` start by then. Cheap if it is due already. For any thread.
  void RemindBy(Deadline deadline);

  // Has `on_hang_up` and then `tend` run once, when the socket's other end closes.
  void Watch(int socket, std::function<void()> on_hang_up);
  void Unwatch(int socket);

 private:
  void Run(const std::function<void()>& tend);

  Fd epoll_;
  Fd timer_;
  Fd quit_;
  std::mutex mutex_;  // for the next two, though `due_` may be read without it
  std::map<int, std::function<void()>> watched_;
  std::atomic<Deadline> due_ = kNever;
  std::thread thread_;
};

}  // namespace lull
