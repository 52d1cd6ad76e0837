// Everything that the daemon waits for besides gRPC: connections, deaths, deadlines and signals.
//
// The daemon has one lock. The reactor's threads and the completion queue's each hold it while they
// handle an event, and everything here but Run needs it held.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/epoll.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "job_environment.h"
#include "wire/fd.h"

namespace lull {

inline Instant Now() { return Instant::clock::now(); }

// For a handler that may destroy the object that holds it.
template <class Handler, class... Arguments>
void CallCopy(const Handler& handler, Arguments&&... arguments) {
  const Handler copy = handler;
  copy(std::forward<Arguments>(arguments)...);
}

class Reactor {
 public:
  Reactor();

  // Handles events until Quit.
  void Run();
  void Quit();

  // `poller` runs after each round of events. While it returns true, the reactor does not sleep.
  void SetPoller(std::function<bool()> poller) { poller_ = std::move(poller); }
  // Has the poller run soon.
  void Wake();

  // Has `action` run once the events at hand are all handled. Whoever holds the lock for an event
  // ends with FinishRound.
  void AfterRound(std::function<void()> action) { after_round_.push_back(std::move(action)); }
  void FinishRound();

  std::mutex& mutex() { return mutex_; }

 private:
  friend class Watch;

  struct CoreThread {
    Fd epoll;
    std::jthread thread;
  };

  // The set of the thread that is bound to `core`, or else the main one.
  int EpollOn(int core);
  void Loop(int epoll, bool is_main);

  Fd epoll_;
  Fd wake_;
  std::function<bool()> poller_ = [] { return false; };
  std::vector<std::function<void()>> after_round_;
  int poller_epoll_ = -1;  // of the one thread that is polling, or has been woken to
  cpu_set_t cores_{};
  std::mutex mutex_;
  // By a number that is never reused, since an event may be fetched just before its watch ends.
  absl::flat_hash_map<uint64_t, std::shared_ptr<std::function<void()>>> handlers_;
  uint64_t last_watch_ = 0;
  bool quitting_ = false;
  Fd quit_;
  std::map<int, CoreThread> core_threads_;
};

// Owns a descriptor, and calls a handler while it is readable. The handler may destroy the watch.
class Watch {
 public:
  enum Trigger : uint32_t {
    kWhileReadable = EPOLLIN,
    kOnEdge = EPOLLIN | EPOLLET,
    kOnEitherEdge = EPOLLIN | EPOLLOUT | EPOLLET,  // also when it becomes writable
  };

  Watch(Reactor& reactor, Fd fd, std::function<void()> handler, Trigger trigger = kWhileReadable);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { Release(); }

  int fd() const { return *fd_; }
  // Has the handler run on `core`. When all cores compute, the one whose rank waits for us is free,
  // and waking a thread there interrupts nobody.
  void MoveTo(int core);
  // Has the handler run again if the descriptor is still ready, though there is no new edge.
  void Repeat();
  // Ends the watch and gives the descriptor back.
  Fd Release();

 private:
  Reactor& reactor_;
  Fd fd_;
  uint64_t number_;
  uint32_t events_;
  int epoll_;
};

// The real Timer.
class Alarm final : public Timer {
 public:
  Alarm(Reactor& reactor, std::function<void()> handler);

  // Deadlines mostly move later, and that costs no system call.
  void RingBy(Instant when) override;
  void RingWithin(Instant::duration delay) override {
    if (!due_) RingBy(Now() + delay);
  }

 private:
  std::optional<Instant> due_;
  Watch watch_;
};

}  // namespace lull
