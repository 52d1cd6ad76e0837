#include "lanes.h"

#include <sched.h>
#include <sys/eventfd.h>

#include "wire/descriptor_passing.h"
#include "wire/rules.h"
#include "wire/unix_socket.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

// Long enough for a member to wake and answer. One that computes for longer needs the core itself.
constexpr auto kLongestSpin = 40us;
constexpr auto kLongestSpinForCall = 150us;

// A member on another core answers sooner than a yield would come back.
constexpr auto kQuickAnswer = 2us;
constexpr auto kLongestPoll = 50us;

constexpr auto kLongYield = 700us;
constexpr auto kCrowdedFor = 10ms;

// So that a flood on one lane leaves turns for the others.
constexpr int kRequestsPerTurn = 4;

// The doorbell follows its member from core to core, but not at every step.
constexpr unsigned kRingsPerMove = 16;

}  // namespace

Lane::Open::Open(Lane& lane, const Fd& file)
    : memory(MapLane(file)),
      requests(memory->requests, lane.lanes_.max_message_size_),
      replies(memory->replies),
      // The member has it too, and could make a read block. An edge needs none.
      doorbell(
          lane.lanes_.reactor_, Fd(Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")),
          [&lane] { lane.AnswerDoorbell(); }, Watch::kOnEdge) {
  memory->broker_bell.Arm();
}

Lane::Lane(Lanes& lanes, Owner& owner, uid_t user, uint64_t nonce)
    : lanes_(lanes),
      owner_(owner),
      key_(user, nonce),
      after_call_(0us, kLongestSpinForCall),
      after_reply_(0us, kLongestSpin),
      after_request_(0us, kLongestSpin) {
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
  lanes_.core_wanted_ |=
      open_->memory->member_core.load(std::memory_order_relaxed) == sched_getcpu();
  spin_time_ = reply.has_tasks() && IsCall(reply.tasks().ids(0)) ? &after_call_ : &after_reply_;
  if (!active_ && !open_->replies.busy() && spin_time_->get() < 1us) {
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
      if (!std::exchange(moved, true)) spin_time_->Learn(Now() - last_stir_);
      if (!open_->requests.Advance()) continue;
      const std::string_view bytes = open_->requests.message();
      v1::Request& request = lanes_.request_.Renew();
      if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        throw Fault(v1::CODE_INVALID, "the lane holds something that is no request");
      }
      spin_time_ = &after_request_;
      owner_.OnLaneRequest(request);
    }
  } catch (const std::bad_alloc&) {
    owner_.OnLaneGarbled(Fault(v1::CODE_SYSTEM, "the broker has no memory for this request"));
  } catch (const Fault& fault) {
    owner_.OnLaneGarbled(fault);
  }
  if (!moved) return false;
  stirred_ = true;
  // The member may be waiting for room. One that waits for a reply is best left asleep.
  if (open_->replies.busy() || open_->memory->member_wants_room != 0 ||
      reply_.size() > Ring::kCapacity / 8) {
    open_->memory->member_bell.Ring();
  }
  return true;
}

void Lane::AnswerDoorbell() {
  Activate();
  Pump();
  if (++rings_ % kRingsPerMove == 0) open_->doorbell.MoveTo(open_->memory->member_core);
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
    : reactor_(reactor), max_message_size_(MaxMessageSize(options.job.max_task_size)) {
  reactor.SetPoller([this] { return Poll(); });
}

void Lanes::Open(const Fd& connection) {
  LaneHello hello;
  const bool whole =
      read(*connection, &hello, sizeof hello) == sizeof hello && hello.magic == LaneHello::kMagic;
  const auto offer = offered_.find({PeerOf(connection).uid, hello.nonce});
  if (!whole || offer == offered_.end() || offer->second->open_ || offer->second->closed_) {
    throw Fault(v1::CODE_INVALID, "no lane is on offer");
  }
  Lane& lane = *offer->second;
  const Fd file = CreateLaneFile();
  lane.open_.emplace(lane, file);
  if (!SendDescriptor(connection, *file) ||
      !SendDescriptor(connection, lane.open_->doorbell.fd())) {
    throw Fault(v1::CODE_SYSTEM, "cannot hand over a lane");
  }
}

bool Lanes::Poll() {
  const std::optional<Instant> yielded_at = std::exchange(yielded_at_, std::nullopt);
  if (active_.empty()) return false;
  const Instant start = Now();
  // A ring cannot hurry a thread that has yielded to a computing rank, but it can wake a sleeper.
  if (yielded_at && start - *yielded_at > kLongYield) crowded_until_ = start + kCrowdedFor;
  for (Instant now = start, last_move = start; !active_.empty(); now = Now()) {
    if (Round(now)) last_move = now;
    if (std::exchange(core_wanted_, false) || now - last_move > kQuickAnswer ||
        now - start > kLongestPoll) {
      break;
    }
  }
  if (!active_.empty()) yielded_at_ = Now();
  return !active_.empty();
}

// True if anything moved.
bool Lanes::Round(Instant now) {
  bool moved = false;
  // By index, since a reply makes its lane active.
  for (size_t at = 0; at < active_.size();) {
    Lane& lane = *active_[at];
    moved |= lane.Pump();
    if (std::exchange(lane.stirred_, false)) lane.last_stir_ = now;
    const bool patient = now >= crowded_until_ && now - lane.last_stir_ < lane.spin_time_->get();
    if (!patient && lane.TryToRest()) {
      lane.active_ = false;
      active_.erase(active_.begin() + static_cast<ptrdiff_t>(at));
    } else {
      ++at;
    }
  }
  return moved;
}

}  // namespace lull
