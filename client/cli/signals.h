// Signals as a descriptor for poll. Make it before any thread, so that all inherit the mask.
#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>

#include "wire/fault.h"
#include "wire/fd.h"

namespace lull::cli {

class Signals {
 public:
  // One that is ignored, as under nohup, stays so.
  Signals(std::initializer_list<int> signals) {
    for (const int signal : signals) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&set_, signal);
    }
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
    fd_ = Fd(Checked(signalfd(-1, &set_, SFD_CLOEXEC), "catch signals"));
  }

  int fd() const { return *fd_; }

  int Take() const {
    signalfd_siginfo caught{};
    return read(*fd_, &caught, sizeof caught) > 0 ? static_cast<int>(caught.ssi_signo) : 0;
  }

  // From now on they have their usual effect.
  void Unblock() const { pthread_sigmask(SIG_UNBLOCK, &set_, nullptr); }

 private:
  sigset_t set_{};
  Fd fd_;
};

}  // namespace lull::cli
