#include "watcher.h"

#include <sys/eventfd.h>

#include "locate.h"
#include "signals_blocked.h"
#include "wire/fault.h"

namespace lull {

Watcher::Watcher(v1::Address broker, const v1::Join& join)
    : broker_(std::move(broker)),
      event_(Checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")) {
  *request_.mutable_join() = join;
  Open(kNever);
  v1::Reply confirmation;
  if (stream_->Receive(confirmation) && confirmation.code() != v1::CODE_OK) {
    throw Fault(confirmation.code(), "{}", confirmation.message());
  }
  Start();
}

void Watcher::Open(Deadline deadline) {
  stream_ = std::make_unique<Stream>(Dial(broker_, /*start=*/true, deadline));
  stream_->Send(request_.SerializeAsString());
}

void Watcher::Start() {
  const SignalsBlocked blocked;
  broken_ = false;
  try {
    thread_ = std::thread([this] { Run(); });
  } catch (const std::exception&) {
    broken_ = true;
    throw;
  }
}

void Watcher::Run() {
  pthread_setname_np(pthread_self(), "lull-watcher");
  for (v1::Reply reply; !broken_; eventfd_write(*event_, 1)) {
    try {
      broken_ = !stream_->Receive(reply) || reply.last();
    } catch (const std::exception&) {
      broken_ = true;
    }
  }
}

void Watcher::Stop() {
  if (!thread_.joinable()) return;
  stream_->Cancel();
  thread_.join();
}

void Watcher::Lower() {
  eventfd_t ignored = 0;
  eventfd_read(*event_, &ignored);
}

void Watcher::Resume() {
  if (!broken_) return;
  Stop();
  eventfd_write(*event_, 1);
  try {
    // This follows a wait that may be timed. The broker's confirmation only raises the descriptor.
    Open(kAtOnce);
    Start();
  } catch (const std::exception&) {
    // The request before this has its answer, which must not be lost. The next tries again.
  }
}

}  // namespace lull
