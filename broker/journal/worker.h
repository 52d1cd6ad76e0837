// A thread for blocking work, so that a disk never stalls the daemon's loops.
#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "reactor.h"
#include "wire/fault.h"

namespace lull {

class Worker {
 public:
  using Done = std::function<void(const std::optional<Fault>& failure)>;

  explicit Worker(Reactor& reactor);
  // Waits for the work in progress, and drops its `done`.
  ~Worker();

  // Runs `work` on the thread, and then `done` on the reactor's, which may destroy the worker. One
  // at a time.
  void Start(std::function<void()> work, Done done);
  bool busy() const { return done_ != nullptr; }

 private:
  void Run();
  void Finish();

  Watch finished_;
  Done done_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::function<void()> work_;
  std::optional<Fault> failure_;
  bool quit_ = false;
  std::thread thread_;
};

}  // namespace lull
