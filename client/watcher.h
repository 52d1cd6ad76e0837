// A descriptor for poll, raised by a thread that sleeps on a stream of its own.
#pragma once

#include <atomic>
#include <thread>

#include "lull/v1/invitation.pb.h"
#include "stream.h"

namespace lull {

class Watcher {
 public:
  // Throws a Fault if the broker cannot be reached.
  Watcher(v1::Address broker, const v1::Join& join);
  ~Watcher() { Stop(); }

  int fd() const { return *event_; }

  // For just before a request. The broker raises it again afterwards, if there still is a reason.
  void Lower();

  // For just after one. A broken stream raises the descriptor, and is replaced here.
  void Resume();

 private:
  void Open(Deadline deadline);
  void Start();
  void Run();
  void Stop();

  v1::Address broker_;
  v1::Request request_;
  Fd event_;
  std::unique_ptr<Stream> stream_;
  std::atomic<bool> broken_ = false;
  std::thread thread_;
};

}  // namespace lull
