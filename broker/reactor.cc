#include "reactor.h"

#include <absl/time/time.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <array>

#include "wire/fault.h"

namespace lull {

Reactor::Reactor() : epoll_(Checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll set")) {}

void Reactor::Run() {
  std::array<epoll_event, 64> events{};
  for (;;) {
    const int count = epoll_wait(*epoll_, events.data(), events.size(), -1);
    const std::lock_guard lock(mutex_);
    for (int i = 0; i < count; ++i) {
      const auto found = handlers_.find(uint64_t{events[i].data.u64});
      if (found == handlers_.end()) continue;
      const auto handler = found->second;
      (*handler)();
    }
    if (quitting_) return;
  }
}

Watch::Watch(Reactor& reactor, Fd fd, std::function<void()> handler)
    : reactor_(reactor), fd_(std::move(fd)), number_(++reactor.last_watch_) {
  epoll_event event{.events = EPOLLIN, .data = {.u64 = number_}};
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
