#include "keeper.h"

#include <absl/time/time.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "signals_blocked.h"
#include "wire/fault.h"

namespace lull {
namespace {

void Add(const Fd& epoll, int fd, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = fd}};
  Checked(epoll_ctl(*epoll, EPOLL_CTL_ADD, fd, &event), "watch a descriptor");
}

}  // namespace

Keeper::Keeper()
    : epoll_(Checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll set")),
      timer_(
          Checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "create a timer")),
      quit_(Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")) {
  Add(epoll_, *timer_, EPOLLIN);
  Add(epoll_, *quit_, EPOLLIN);
}

void Keeper::Start(std::function<void()> tend) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this, tend = std::move(tend)] { Run(tend); });
}

void Keeper::Stop() {
  if (!thread_.joinable()) return;
  eventfd_write(*quit_, 1);
  thread_.join();
}

void Keeper::RemindBy(Deadline deadline) {
  if (due_.load() <= deadline) return;
  const std::lock_guard lock(mutex_);
  due_ = std::min(due_.load(), deadline);
  const itimerspec setting{
      .it_interval = {},
      .it_value = absl::ToTimespec(absl::FromChrono(due_.load().time_since_epoch()))};
  timerfd_settime(*timer_, TFD_TIMER_ABSTIME, &setting, nullptr);
}

void Keeper::Watch(int socket, std::function<void()> on_hang_up) {
  const std::lock_guard lock(mutex_);
  Add(epoll_, socket, EPOLLRDHUP | EPOLLONESHOT);
  watched_[socket] = std::move(on_hang_up);
}

void Keeper::Unwatch(int socket) {
  const std::lock_guard lock(mutex_);
  epoll_ctl(*epoll_, EPOLL_CTL_DEL, socket, nullptr);
  watched_.erase(socket);
}

void Keeper::Run(const std::function<void()>& tend) {
  pthread_setname_np(pthread_self(), "lull-keeper");
  for (epoll_event event{};; tend()) {
    TEMP_FAILURE_RETRY(epoll_wait(*epoll_, &event, 1, -1));
    const int fd = event.data.fd;  // a copy, since the struct is packed
    if (fd == *quit_) return;
    const std::lock_guard lock(mutex_);
    if (uint64_t expirations = 0; fd == *timer_) {
      if (read(fd, &expirations, sizeof expirations) > 0) due_ = kNever;
    } else if (watched_.contains(fd) && HasHungUp(fd)) {  // the number may be another socket's now
      watched_[fd]();
    }
  }
}

}  // namespace lull
