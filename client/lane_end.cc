#include "lane_end.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "locate.h"
#include "wire/descriptor_passing.h"
#include "wire/fault.h"
#include "wire/unix_socket.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

// The longest outlasts the waking of the broker and then of a server.
constexpr auto kShortestSpin = 4us;
constexpr auto kLongestSpin = 250us;
constexpr auto kOneYield = 3us;  // at most, with a switch to another process and back

Fd AskForLane(const v1::Address& broker, uint64_t nonce) {
  Fd socket = Dial(broker, /*start=*/false, kAtOnce);
  const timeval patience{.tv_sec = 1, .tv_usec = 0};
  setsockopt(*socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const LaneHello hello{.nonce = nonce};
  Checked(send(*socket, &hello, sizeof hello, MSG_NOSIGNAL), "ask for a lane");
  return socket;
}

Fd ReceivePart(const Fd& handover) {
  Fd part = ReceiveDescriptor(handover);
  if (!part) throw Fault(v1::CODE_UNSUPPORTED, "the broker gives no lane");
  return part;
}

}  // namespace

LaneEnd::LaneEnd(const v1::Address& broker, uint64_t nonce, int stream_socket)
    : LaneEnd(AskForLane(broker, nonce), stream_socket) {}

LaneEnd::LaneEnd(const Fd& handover, int stream_socket)
    : memory_(MapLane(ReceivePart(handover))),
      doorbell_(ReceivePart(handover)),
      stream_socket_(stream_socket),
      requests_(memory_->requests),
      replies_(memory_->replies, INT32_MAX),
      spin_time_(kShortestSpin, kLongestSpin) {}

// False if the deadline came, or the broker went away, first.
template <class Ready>
bool LaneEnd::Await(Ready ready, Deadline deadline) {
  if (ready()) return true;
  if (deadline == kAtOnce && memory_->closed == 0) return false;
  const Clock::time_point start = Clock::now();
  if (const int core = sched_getcpu();
      memory_->member_core.load(std::memory_order_relaxed) != core) {
    memory_->member_core = core;
  }
  // It yields at once, since the broker or the member that we wait for may need this very core.
  // Time that another process then gets is not ours, and does not count as spinning.
  Clock::time_point last = start;
  for (Clock::duration spun{}; spun < spin_time_.get();) {
    sched_yield();
    if (ready()) return spin_time_.Learn(spun + kOneYield), true;
    const Clock::time_point now = Clock::now();
    spun += std::min<Clock::duration>(now - std::exchange(last, now), kOneYield);
  }
  for (;;) {
    const Bell::Token token = memory_->member_bell.Arm();
    const bool gone =
        memory_->closed != 0 || (alerted_.exchange(false) && HasHungUp(stream_socket_));
    broken_ |= gone;
    if (ready()) break;
    if (broken_) return false;
    const Clock::duration left = std::min<Clock::duration>(deadline - last, std::chrono::years(1));
    if (left <= 0s) return false;
    if (!memory_->member_bell.Sleep(token, left)) alerted_ = true;
    if (ready()) break;
    last = Clock::now();
  }
  memory_->member_bell.Silence();
  spin_time_.Learn(Clock::now() - start);
  return true;
}

void LaneEnd::RingBroker() {
  Bell::Fence();
  if (memory_->broker_bell.Silence()) eventfd_write(*doorbell_, 1);
}

void LaneEnd::Send(std::string_view request) {
  requests_.Begin(request);
  if (requests_.Advance()) RingBroker();
}

bool LaneEnd::AwaitSent(Deadline deadline) {
  while (requests_.busy()) {
    if (!requests_.Advance()) {
      memory_->member_wants_room = 1;
      if (!Await([this] { return requests_.Advance(); }, deadline)) return broken_;
      memory_->member_wants_room = 0;
    }
    RingBroker();
  }
  return true;
}

bool LaneEnd::AwaitReadable(Deadline deadline) {
  while (!has_reply_) {
    if (!Await([this] { return replies_.HasBytes(); }, deadline)) return broken_;
    has_reply_ = replies_.Advance();
    if (!has_reply_) RingBroker();  // which may be waiting for room
  }
  return true;
}

bool LaneEnd::Receive(v1::Reply& reply) {
  has_reply_ = false;
  const std::string_view bytes = replies_.message();
  return reply.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

void LaneEnd::Trim() {
  if (!has_reply_) replies_.Trim();
}

void LaneEnd::Alert() {
  alerted_ = true;
  memory_->member_bell.Ring();
}

}  // namespace lull
