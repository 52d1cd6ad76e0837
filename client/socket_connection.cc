#include "socket_connection.h"

#include <malloc.h>

#include "wire/fault.h"

namespace lull {
namespace {

// A lane is worth its setting up after a few dozen messages, or fewer large ones.
constexpr uint64_t kTrafficPerMessage = 32 << 10;
constexpr uint64_t kTrafficForLane = 24 * kTrafficPerMessage;

}  // namespace

SocketConnection::SocketConnection(Fd socket, Keeper& keeper, const v1::Address* lane_from)
    : stream_(std::move(socket)), keeper_(keeper), lane_from_(lane_from) {
  keeper.Watch(stream_.socket(), [this] { OnHangUp(); });
}

void SocketConnection::Send(std::string_view request) {
  if (lane_ != nullptr) return lane_->Send(request);
  traffic_ += request.size() + kTrafficPerMessage;
  stream_.BeginSending(request);
}

bool SocketConnection::AwaitSent(Deadline deadline) {
  return lane_ != nullptr ? lane_->AwaitSent(deadline) : stream_.AwaitSent(deadline);
}

// The last reply takes the stream, after the lane has closed.
bool SocketConnection::AwaitReadable(Deadline deadline) {
  if (lane_ != nullptr && !lane_->AwaitReadable(deadline)) return false;
  return (lane_ != nullptr && lane_->has_reply()) || stream_.AwaitReadable(deadline);
}

bool SocketConnection::Receive(v1::Reply& reply) {
  if (lane_ != nullptr && lane_->has_reply()) return lane_->Receive(reply);
  if (!stream_.Receive(reply)) return false;
  const size_t bytes =
      reply.tasks().payloads().data().size() + reply.results().payloads().data().size();
  traffic_ += bytes;
  streamed_large_ |= bytes > kTrafficForLane;
  return true;
}

void SocketConnection::ConsiderLane(uint64_t nonce) {
  if (traffic_ < kTrafficForLane || lane_from_ == nullptr) return;
  try {
    auto lane =
        std::make_unique<LaneEnd>(*std::exchange(lane_from_, nullptr), nonce, stream_.socket());
    lane->Alert();  // in case the broker has gone just now
    const std::lock_guard lock(lane_mutex_);
    lane_ = std::move(lane);
  } catch (const Fault&) {
    // The stream does all that a lane does.
  }
}

void SocketConnection::Trim() {
  if (lane_ != nullptr) lane_->Trim();
  // gRPC reads a large message in small pieces, whose pages the heap would keep.
  if (std::exchange(streamed_large_, false)) malloc_trim(0);
}

// The program may be asleep on the lane, where a closed socket would not wake it.
void SocketConnection::OnHangUp() {
  hung_up_ = true;
  const std::lock_guard lock(lane_mutex_);
  if (lane_ != nullptr) lane_->Alert();
}

}  // namespace lull
