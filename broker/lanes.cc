#include "lanes.h"

#include <sys/eventfd.h>

#include "wire/rules.h"
#include "wire/unix_socket.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

// Long enough for a member to wake and answer. One that computes for longer needs the core itself.
constexpr auto kLongestSpin = 60us;

// So that a flood on one lane leaves turns for the others.
constexpr int kRequestsPerTurn = 4;

}  // namespace

Lane::Open::Open(Lane& lane, const Fd& file)
    : memory(MapLane(file)),
      requests(memory->requests, lane.lanes_.max_message_size_),
      replies(memory->replies),
      // The member has it too, and could make a read block. An edge needs none.
      doorbell(
          lane.lanes_.reactor_, Fd(Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")),
          [&lane] {
            lane.Activate();
            lane.Pump();
          },
          Watch::kOnEdge) {
  memory->broker_bell.Arm();
}

Lane::Lane(Lanes& lanes, Owner& owner, uid_t user, uint64_t nonce)
    : lanes_(lanes), owner_(owner), key_(user, nonce), spin_time_(0us, kLongestSpin) {
  lanes.offered_[key_] = this;
}

Lane::~Lane() {
  Close();
  if (const auto offer = lanes_.offered_.find(key_);
      offer != lanes_.offered_.end() && offer->second == this) {
    lanes_.offered_.erase(offer);
  }
  std::erase(lanes_.active_, this);
}

void Lane::Close() {
  if (std::exchange(closed_, true) || !open_) return;
  open_->memory->closed = 1;
  open_->memory->member_bell.Ring();
}

void Lane::Send(const v1::Reply& reply) {
  if (open_->replies.busy()) return;  // only a member that has broken the rules gets two at once
  reply.SerializeToString(&reply_);
  open_->replies.Begin(reply_);
  open_->replies.Advance();
  open_->memory->member_bell.Ring();
  if (!active_ && !open_->replies.busy() && spin_time_.get() < 1us) {
    last_stir_ = Now();
    return;
  }
  stirred_ = true;
  Activate();
  lanes_.reactor_.Wake();
}

bool Lane::Pump() {
  if (!open_ || closed_) return false;
  bool moved = open_->replies.busy() && open_->replies.Advance();
  try {
    for (int turn = 0; turn < kRequestsPerTurn && !closed_ && !open_->replies.busy() &&
                       open_->requests.HasBytes();
         ++turn) {
      moved = true;
      if (!open_->requests.Advance()) continue;
      const std::string_view bytes = open_->requests.message();
      v1::Request& request = lanes_.request_.Renew();
      if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        throw Fault(v1::CODE_INVALID, "the lane holds something that is no request");
      }
      owner_.OnLaneRequest(request);
    }
  } catch (const Fault& fault) {
    owner_.OnLaneGarbled(fault);
  }
  if (!moved) return false;
  stirred_ = heard_ = true;
  // The member may be waiting for room. One that waits for a reply is best left asleep.
  if (open_->replies.busy() || open_->memory->member_wants_room != 0 ||
      reply_.size() > Ring::kCapacity / 8) {
    open_->memory->member_bell.Ring();
  }
  return true;
}

void Lane::Activate() {
  if (std::exchange(active_, true)) return;
  open_->memory->broker_bell.Silence();
  lanes_.active_.push_back(this);
}

bool Lane::TryToRest() {
  if (closed_) return true;
  open_->memory->broker_bell.Arm();
  if (Pump()) return open_->memory->broker_bell.Silence(), false;
  open_->requests.Trim();
  if (!open_->replies.busy() && reply_.capacity() > Ring::kCapacity) std::string().swap(reply_);
  return true;
}

Lanes::Lanes(Reactor& reactor, const Options& options)
    : reactor_(reactor), max_message_size_(MaxMessageSize(options.max_task_size)) {
  reactor.SetPoller([this] { return Poll(); });
}

void Lanes::Open(const Fd& connection) {
  LaneHello hello;
  const bool whole =
      read(*connection, &hello, sizeof hello) == sizeof hello && hello.magic == LaneHello::kMagic;
  const auto offer = offered_.find({PeerOf(connection).uid, hello.nonce});
  if (!whole || offer == offered_.end() || offer->second->open_) {
    throw Fault(v1::CODE_INVALID, "no lane is on offer");
  }
  Lane& lane = *offer->second;
  const Fd file = CreateLaneFile();
  SendDescriptors(connection, {*file, lane.open_.emplace(lane, file).doorbell.fd()});
}

bool Lanes::Poll() {
  if (active_.empty()) return false;
  const Instant now = Now();
  // By index, since a reply makes its lane active.
  for (size_t at = 0; at < active_.size();) {
    Lane& lane = *active_[at];
    lane.Pump();
    if (std::exchange(lane.heard_, false)) lane.spin_time_.Learn(now - lane.last_stir_);
    if (std::exchange(lane.stirred_, false)) lane.last_stir_ = now;
    if (now - lane.last_stir_ >= lane.spin_time_.get() && lane.TryToRest()) {
      lane.active_ = false;
      active_.erase(active_.begin() + static_cast<ptrdiff_t>(at));
    } else {
      ++at;
    }
  }
  return !active_.empty();
}

}  // namespace lull
