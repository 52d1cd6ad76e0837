#include "keeper.h"

#include <absl/time/time.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "signals_blocked.h"
#include "wire/fault.h"

namespace lull {
namespace {

enum Event : uint32_t { kQuit, kReminder, kHangUp };

void Add(const Fd& epoll, int fd, uint32_t events, Event meaning) {
  epoll_event event{.events = events, .data = {.u32 = meaning}};
  Checked(epoll_ctl(*epoll, EPOLL_CTL_ADD, fd, &event), "watch a descriptor");
}

}  // namespace

Keeper::Keeper(std::function<void()> on_reminder, std::function<void()> on_hang_up)
    : on_reminder_(std::move(on_reminder)),
      on_hang_up_(std::move(on_hang_up)),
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

void Keeper::Watch(int socket) { Add(epoll_, socket, EPOLLRDHUP | EPOLLONESHOT, kHangUp); }

void Keeper::Run() {
  pthread_setname_np(pthread_self(), "lull-keeper");
  for (epoll_event event{};;) {
    if (epoll_wait(*epoll_, &event, 1, -1) != 1) continue;
    if (event.data.u32 == kQuit) return;
    if (event.data.u32 == kHangUp) {
      on_hang_up_();
    } else if (uint64_t expirations = 0; read(*timer_, &expirations, sizeof expirations) > 0) {
      reminder_set_ = false;
      on_reminder_();
    }
  }
}

}  // namespace lull
