// A thread for blocking work, so that a disk never stalls the daemon's loops.
#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "reactor.h"

namespace lull {

class WorkerThread final : public Worker {
 public:
  explicit WorkerThread(Reactor& reactor);
  ~WorkerThread() override;

  void Start(std::function<void()> work, Done done) override;
  bool busy() const override { return done_ != nullptr; }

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
