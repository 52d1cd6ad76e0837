#include "reactor.h"

#include <absl/time/time.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>

#include "wire/fault.h"

namespace lull {

namespace {

// Steady traffic is better served by the main thread, which can move to an idle core.
constexpr int kPollsOnBoundThread = 16;

Fd NewEpoll() { return Fd(Checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll set")); }
Fd NewEvent() { return Fd(Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")); }

void Add(int epoll, int fd, uint32_t events, uint64_t watch) {
  epoll_event event{.events = events, .data = {.u64 = watch}};
  Checked(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "watch a descriptor");
}

}  // namespace

Reactor::Reactor() : epoll_(NewEpoll()), wake_(NewEvent()), quit_(NewEvent()) {
  Add(*epoll_, *wake_, EPOLLIN | EPOLLET, 0);
  Add(*epoll_, *quit_, EPOLLIN, 0);
  sched_getaffinity(0, sizeof cores_, &cores_);
}

void Reactor::Wake() {
  if (poller_epoll_ >= 0) return;
  poller_epoll_ = *epoll_;
  eventfd_write(*wake_, 1);
}

void Reactor::Quit() {
  quitting_ = true;
  eventfd_write(*quit_, 1);
}

void Reactor::Run() {
  Loop(*epoll_, /*is_main=*/true);
  for (auto& [core, bound] : core_threads_) bound.thread.join();
}

void Reactor::Loop(int epoll, bool is_main) {
  std::array<epoll_event, 64> events{};
  for (int polls = 0;;) {
    // Whoever we are polling for may need this very core.
    if (polls > 0) sched_yield();
    const int count = epoll_wait(epoll, events.data(), events.size(), polls > 0 ? 0 : -1);
    const std::lock_guard lock(mutex_);
    if (quitting_) return;
    if (poller_epoll_ < 0) poller_epoll_ = epoll;
    for (int i = 0; i < count; ++i) {
      const auto found = handlers_.find(uint64_t{events[i].data.u64});
      if (found == handlers_.end()) continue;
      const auto handler = found->second;
      (*handler)();
    }
    FinishRound();
    const bool more = poller_();
    FinishRound();
    const bool ours = poller_epoll_ == epoll;
    polls = ours && more && (is_main || polls < kPollsOnBoundThread)
                ? std::min(polls + 1, kPollsOnBoundThread)
                : 0;
    if (!ours || polls > 0) continue;
    poller_epoll_ = -1;
    if (more) Wake();
  }
}

void Reactor::FinishRound() {
  while (!after_round_.empty()) {
    for (const auto& action : std::exchange(after_round_, {})) action();
  }
}

int Reactor::EpollOn(int core) {
  if (quitting_ || core < 0 || core >= CPU_SETSIZE || !CPU_ISSET(core, &cores_)) return *epoll_;
  if (!core_threads_.contains(core)) {
    CoreThread bound{NewEpoll(), {}};
    Add(*bound.epoll, *quit_, EPOLLIN, 0);
    bound.thread = std::jthread([this, core, epoll = *bound.epoll] {
      cpu_set_t only{};
      CPU_SET(core, &only);
      sched_setaffinity(0, sizeof only, &only);
      Loop(epoll, /*is_main=*/false);
    });
    core_threads_[core] = std::move(bound);
  }
  return *core_threads_[core].epoll;
}

Watch::Watch(Reactor& reactor, Fd fd, std::function<void()> handler, Trigger trigger)
    : reactor_(reactor),
      fd_(std::move(fd)),
      number_(++reactor.last_watch_),
      events_(trigger),
      epoll_(*reactor.epoll_) {
  Add(epoll_, *fd_, events_, number_);
  reactor.handlers_[number_] = std::make_shared<std::function<void()>>(std::move(handler));
}

void Watch::MoveTo(int core) try {
  const int epoll = reactor_.EpollOn(core);
  if (epoll == epoll_) return;
  Add(epoll, *fd_, events_, number_);
  epoll_ctl(std::exchange(epoll_, epoll), EPOLL_CTL_DEL, *fd_, nullptr);
} catch (const std::exception&) {
  return;  // it works as well where it is, only slower
}

void Watch::Repeat() {
  epoll_event event{.events = events_, .data = {.u64 = number_}};
  epoll_ctl(epoll_, EPOLL_CTL_MOD, *fd_, &event);
}

Fd Watch::Release() {
  if (fd_) epoll_ctl(epoll_, EPOLL_CTL_DEL, *fd_, nullptr);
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
