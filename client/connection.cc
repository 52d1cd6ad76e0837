#include "connection.h"

#include "environment.h"
#include "wire/fault.h"

namespace lull {
namespace {

// A lane is worth its setting up after a few dozen messages, or fewer large ones.
constexpr uint64_t kTrafficPerMessage = 32 << 10;
constexpr uint64_t kTrafficForLane = 24 * kTrafficPerMessage;

bool LanesAllowed() {
  const std::string transport = Environment("LULL_TRANSPORT", "lane");
  if (transport != "lane" && transport != "grpc") {
    throw Fault(v1::CODE_INVALID, "LULL_TRANSPORT must be \"lane\" or \"grpc\"");
  }
  return transport == "lane";
}

}  // namespace

void Connection::Open(Fd socket) {
  Close();
  traffic_ = 0;
  asked_for_lane_ = !LanesAllowed();
  stream_ = std::make_unique<Stream>(std::move(socket));
}

void Connection::Close() {
  const std::lock_guard lock(lane_mutex_);
  lane_.reset();
  stream_.reset();
}

void Connection::Send(std::string_view request) {
  if (lane_ != nullptr) return lane_->Send(request);
  traffic_ += request.size() + kTrafficPerMessage;
  stream_->Send(request);
}

bool Connection::Receive(v1::Reply& reply) {
  if (lane_ != nullptr && lane_->Receive(reply)) return true;
  if (!stream_->Receive(reply)) return false;
  traffic_ += reply.tasks().payloads().data().size() + reply.results().payloads().data().size();
  return true;
}

void Connection::ConsiderLane(const v1::Address& broker, uint64_t nonce) {
  if (traffic_ < kTrafficForLane || std::exchange(asked_for_lane_, true)) return;
  try {
    auto lane = std::make_unique<LaneEnd>(broker, nonce, stream_->socket());
    lane->Alert();  // in case the broker has gone just now
    const std::lock_guard lock(lane_mutex_);
    lane_ = std::move(lane);
  } catch (const Fault&) {
    // The stream does all that a lane does.
  }
}

void Connection::Alert() {
  const std::lock_guard lock(lane_mutex_);
  if (lane_ != nullptr) lane_->Alert();
}

}  // namespace lull
