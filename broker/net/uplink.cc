#include "net/uplink.h"

#include <fmt/ranges.h>

#include "net/tcp.h"
#include "wire/text.h"

namespace lull {

Uplink::Uplink(Facilities& facilities, v1::Home home, std::function<void(v1::Frame&)> on_frame,
               std::function<void(const Fault&)> on_loss)
    : quota_(facilities.quota),
      home_(std::move(home)),
      credentials_(home_.secret()),
      on_frame_(std::move(on_frame)),
      on_loss_(std::move(on_loss)),
      deadline_(std::in_place, facilities.reactor, [this] { GiveUp(); }) {
  if (home_.addresses().empty() || home_.addresses_size() > kMaxAddresses) {
    throw Fault(v1::CODE_INVALID, "a job's home has from 1 to {} addresses", kMaxAddresses);
  }
  for (const std::string& address : home_.addresses()) {
    try {
      Fd socket = StartConnecting(address, home_.port());
      WatchForSilence(*socket, SilenceOf(home_));
      Tls tls = credentials_.ToCall(*socket);
      Trunk::Owner& owner = *this;
      attempts_[address].trunk =
          std::make_unique<Trunk>(facilities, std::move(tls), std::move(socket), owner);
    } catch (const Fault& fault) {
      attempts_[address].outcome = fault.what();
    }
  }
  deadline_->RingBy(AnyAttemptLeft() ? Now() + kTimeToConnect : Now());
  quota_.Update({}, {.links = attempts_.size()});
}

Uplink::~Uplink() { quota_.Update({.links = attempts_.size()}, {}); }

void Uplink::Send(const v1::Frame& frame) {
  open() ? trunk_->Send(frame) : unsent_.push_back(frame);
}

bool Uplink::AnyAttemptLeft() const {
  return std::ranges::any_of(attempts_, [](const auto& entry) { return !!entry.second.trunk; });
}

void Uplink::OnOpen(Trunk& trunk) {
  quota_.Update({.links = attempts_.size()}, {});
  for (auto& [address, attempt] : std::exchange(attempts_, {})) {
    if (attempt.trunk.get() == &trunk) trunk_ = std::move(attempt.trunk);
  }
  deadline_.reset();
  for (const v1::Frame& frame : std::exchange(unsent_, {})) trunk.Send(frame);
}

void Uplink::OnFrame(v1::Frame& frame) { CallCopy(on_frame_, frame); }

void Uplink::OnBreak(Trunk& trunk, const std::string& why) {
  if (open()) {
    return CallCopy(on_loss_, Fault(v1::CODE_NO_BROKER, "lost the job's home, {}: {}",
                                    Printable(home_.host()), why));
  }
  for (auto& [address, attempt] : attempts_) {
    if (attempt.trunk.get() == &trunk) attempt = {nullptr, why};
  }
  if (!AnyAttemptLeft()) GiveUp();
}

void Uplink::GiveUp() {
  std::vector<std::string> tried;
  for (const auto& [address, attempt] : attempts_) {
    tried.push_back(fmt::format("{} ({})", Printable(address), attempt.outcome));
  }
  CallCopy(on_loss_,
           Fault(v1::CODE_NO_BROKER, "cannot reach the job's home, {}, on TCP port {} at {}",
                 Printable(home_.host()), home_.port(), fmt::join(tried, ", ")));
}

}  // namespace lull
