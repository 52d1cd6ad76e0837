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
using Clock = std::chrono::steady_clock;

// The longest outlasts the waking of the broker and then of a server.
constexpr auto kShortestSpin = 4us;
constexpr auto kLongestSpin = 250us;
constexpr auto kOneYield = 3us;  // at most, with a switch to another process and back

Fd AskForLane(const v1::Address& broker, uint64_t nonce) {
  Fd socket = Dial(broker, /*start=*/false);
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

// False if the broker went away first.
template <class Ready>
bool LaneEnd::Await(Ready ready, std::chrono::nanoseconds longest_sleep) {
  if (ready()) return true;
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
    if (!memory_->member_bell.Sleep(token, longest_sleep)) alerted_ = true;
    if (ready()) break;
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
  while (requests_.busy()) {
    if (!requests_.Advance()) {
      memory_->member_wants_room = 1;
      // The sender may be the keeper, and then nobody else would notice the broker's death.
      if (!Await([this] { return requests_.Advance(); }, 1s)) return;
      memory_->member_wants_room = 0;
    }
    RingBroker();
  }
}

bool LaneEnd::Receive(v1::Reply& reply) {
  for (bool whole = false; !whole;) {
    if (!Await([this] { return replies_.HasBytes(); }, std::chrono::years(1))) return false;
    whole = replies_.Advance();
    if (!whole) RingBroker();  // which may be waiting for room
  }
  const std::string_view bytes = replies_.message();
  return reply.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

void LaneEnd::Alert() {
  alerted_ = true;
  memory_->member_bell.Ring();
}

}  // namespace lull
