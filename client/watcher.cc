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
  Start();
}

void Watcher::Start() {
  stream_ = std::make_unique<Stream>(Dial(broker_, /*start=*/true));
  stream_->Send(request_.SerializeAsString());
  v1::Reply confirmation;
  if (stream_->Receive(confirmation) && confirmation.code() != v1::CODE_OK) {
    throw Fault(confirmation.code(), "{}", confirmation.message());
  }
  broken_ = false;
  const SignalsBlocked blocked;
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "lull-watcher");
    for (v1::Reply reply; !broken_; eventfd_write(*event_, 1)) {
      broken_ = !stream_->Receive(reply) || reply.last();
    }
  });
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
    Start();
  } catch (const Fault&) {
    // The request before this has its answer, which must not be lost. The next tries again.
  }
}

}  // namespace lull
