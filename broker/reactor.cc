#include "reactor.h"

#include <absl/time/time.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>

#include "wire/fault.h"

namespace lull {

Reactor::Reactor()
    : epoll_(Checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll set")),
      wake_(Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")) {
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.u64 = 0}};
  Checked(epoll_ctl(*epoll_, EPOLL_CTL_ADD, *wake_, &event), "watch a descriptor");
}

void Reactor::Wake() {
  if (std::exchange(asleep_, false)) eventfd_write(*wake_, 1);
}

void Reactor::Run() {
  std::array<epoll_event, 64> events{};
  for (bool polling = false;;) {
    // Whoever we are polling for may need this very core.
    if (polling) sched_yield();
    const int count = epoll_wait(*epoll_, events.data(), events.size(), polling ? 0 : -1);
    const std::lock_guard lock(mutex_);
    asleep_ = false;
    for (int i = 0; i < count; ++i) {
      const auto found = handlers_.find(uint64_t{events[i].data.u64});
      if (found == handlers_.end()) continue;
      const auto handler = found->second;
      (*handler)();
    }
    if (quitting_) return;
    polling = poller_();
    asleep_ = !polling;
  }
}

Watch::Watch(Reactor& reactor, Fd fd, std::function<void()> handler, Trigger trigger)
    : reactor_(reactor), fd_(std::move(fd)), number_(++reactor.last_watch_) {
  epoll_event event{.events = trigger == kOnEdge ? EPOLLIN | EPOLLET : EPOLLIN,
                    .data = {.u64 = number_}};
  Checked(epoll_ctl(*reactor.epoll_, EPOLL_CTL_ADD, *fd_, &event), "watch a descriptor");
  reactor.handlers_[number_] = std::make_shared<std::function<void()>>(std::move(handler));
}

Fd Watch::Release() {
  if (fd_) epoll_ctl(*reactor_.epoll_, EPOLL_CTL_DEL, *fd_, nullptr);
  reactor_.handlers_.erase(number_);
  return std::move(fd_);
}

Alarm::Alarm(Reactor& reactor, std::function<void()> handler)
    : watch_(reactor,
             Fd(Checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                        "create a timer")),
             [this, handler = std::move(handler)] {
               uint64_t expirations = 0;
               if (read(watch_.fd(), &expirations, sizeof expirations) < 0) return;
               due_.reset();
               handler();
             }) {}

void Alarm::RingBy(Instant when) {
  if (due_ && *due_ <= when) return;
  due_ = when;
  const itimerspec setting{.it_interval = {},
                           .it_value = absl::ToTimespec(absl::FromChrono(when.time_since_epoch()))};
  timerfd_settime(watch_.fd(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace lull
