#include "keeper.h"

#include <absl/time/time.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>

#include "signals_blocked.h"
#include "wire/fault.h"

namespace lull {

Keeper::Keeper(std::function<void()> on_reminder)
    : timer_(
          Checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "create a timer")),
      quit_(Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this, handler = std::move(on_reminder)] { Run(handler); });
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

void Keeper::Run(const std::function<void()>& on_reminder) {
  pthread_setname_np(pthread_self(), "lull-keeper");
  std::array<pollfd, 2> watched{{{*quit_, POLLIN, 0}, {*timer_, POLLIN, 0}}};
  while (watched[0].revents == 0) {
    poll(watched.data(), watched.size(), -1);
    if (uint64_t expirations = 0; read(*timer_, &expirations, sizeof expirations) > 0) {
      reminder_set_ = false;
      on_reminder();
    }
  }
}

}  // namespace lull
