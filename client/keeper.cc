#include "keeper.h"

#include <absl/time/time.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "signals_blocked.h"
#include "wire/fault.h"

namespace lull {
namespace {

void Add(const Fd& epoll, int fd, uint32_t events, uint64_t meaning) {
  epoll_event event{.events = events, .data = {.u64 = meaning}};
  Checked(epoll_ctl(*epoll, EPOLL_CTL_ADD, fd, &event), "watch a descriptor");
}

}  // namespace

Keeper::Keeper(std::function<void()> tend)
    : tend_(std::move(tend)),
      epoll_(Checked(epoll_create1(EPOLL_CLOEXEC), "create an epoll set")),
      timer_(
          Checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "create a timer")),
      quit_(Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")) {
  const SignalsBlocked blocked;
  Add(epoll_, *timer_, EPOLLIN, kReminder);
  Add(epoll_, *quit_, EPOLLIN, kQuit);
  thread_ = std::thread([this] { Run(); });
}

Keeper::~Keeper() {
  eventfd_write(*quit_, 1);
  thread_.join();
}

void Keeper::RemindWithin(std::chrono::microseconds delay) {
  if (reminder_set_ || reminder_set_.exchange(true)) return;
  const itimerspec setting{.it_interval = {},
                           .it_value = absl::ToTimespec(absl::FromChrono(delay))};
  timerfd_settime(*timer_, 0, &setting, nullptr);
}

void Keeper::Watch(int socket) { Add(epoll_, socket, EPOLLRDHUP | EPOLLONESHOT, ++watched_); }

void Keeper::Run() {
  pthread_setname_np(pthread_self(), "lull-keeper");
  for (epoll_event event{};;) {
    if (epoll_wait(*epoll_, &event, 1, -1) != 1) continue;
    const uint64_t meaning = event.data.u64;  // a copy, since the struct is packed
    if (meaning == kQuit) return;
    if (meaning >= kFirstSocket) {
      hung_up_ = std::max(hung_up_.load(), meaning);
    } else if (uint64_t expirations = 0; read(*timer_, &expirations, sizeof expirations) > 0) {
      reminder_set_ = false;
    }
    tend_();
  }
}

}  // namespace lull
