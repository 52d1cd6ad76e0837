#include "waiter.h"

#include <sched.h>

#include <ctime>

#include "daemon.h"
#include "progress_hook.h"

namespace lull::wait {
namespace {

using namespace std::chrono_literals;

constexpr int kPollsPerClockRead = 32;
constexpr Duration kSettling = 10us;

// MPI needs several looks to see a message, and takes only a few from a backlog in each.
constexpr int kPollsBeforeNap = 64;
constexpr int kPollsBetweenNaps = 8;

// Slower than any copy, to allow for scattered data and for sharing the core.
constexpr Duration kSpinPerByte = 10ns;
constexpr Duration kSpinPerTransfer = 100us;
// A transfer up to this size needs only a turn or two from each end.
constexpr int64_t kShortTransfer = 64 << 10;

// A nap is a fraction of the time since the last sign of life, which bounds how late it can make
// us.
constexpr int kQuietPerNap = 4;
constexpr Duration kShortNap = 50us;
constexpr Duration kRoutineNap = 9800us;
// Looks that cost more than this between two naps have moved data, which another node cannot
// announce.
constexpr Duration kBusyWake = 120us;
constexpr Duration kBusyColdWake = 1ms;

constinit thread_local SpinTime spin_time(25us, 500us);
constinit thread_local bool thread_counted = false;

// No ring ends a short nap from another node, so one that jitter has caused makes a peer late too.
constexpr Duration kLeastSpinAcrossNodes = 200us;

Duration SpinNow() {
  const Duration least = process.spans_nodes ? kLeastSpinAcrossNodes : 0ns;
  return process.settings.spin.value_or(std::max(spin_time.get(), least));
}

Duration CpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

// It grows while the thread is off its core.
Duration IdleTime() { return Clock::now().time_since_epoch() - CpuTime(); }

}  // namespace

void Waiter::Consider() {
  polls_to_skip_ = process.must_yield ? 0 : node.crowded() ? 1 : kPollsPerClockRead;
  if (!blocked_) {
    blocked_ = true;
    OnBlocked();
    RingPartners();
    if (!node.crowded()) return;
  }
  const Clock::time_point now = Clock::now();
  if (!start_) start_ = last_sign_ = now;
  if (!settled_ && now - *start_ >= kSettling) Settle();
  if (armed_) return Nap(now);
  if (!settled_ || now - last_sign_ < SpinNow()) {
    if (process.must_yield) sched_yield();
    return;
  }
  Publish();
  if (ShouldSpin(now, FullOutlook())) {
    SpendOnUnseenSends(now);
    sched_yield();
  } else {
    ++node.sleepers();
    armed_ = node.own().bell.Arm();
    polls_to_skip_ = kPollsBeforeNap;
  }
}

void Waiter::Settle() {
  settled_ = true;
  if (!std::exchange(thread_counted, true)) ++process.threads;
  ++node.own().waiting;
  OnSettled();
  RingPartners();
}

// Shows the wait on the board, unless that of another thread is there.
void Waiter::Publish() {
  Berth& berth = node.own();
  int64_t vacant = 0;
  if (berth.since != vacant || !berth.since.compare_exchange_strong(vacant, -1)) return;
  published_ = true;
  berth.errand = Describe();
  berth.call = {};
  std::string_view(latest_call).copy(berth.call.data(), berth.call.size());
  berth.since = start_->time_since_epoch().count();
}

// Takes the next step towards that being true; wire/board.h lists them.
bool Waiter::FarRanksWillRing(Clock::time_point now) {
  if (!daemon.found() || now - last_sign_ < kRoutineNap || !daemon.Keep()) return false;
  if (!process.spans_nodes) return true;
  if (!dozing_) {
    const int64_t owed = BytesOwedFar();
    if (now - last_sign_ < owed * kSpinPerByte) return false;  // they may be moving unseen
    PostFarDebts();
    daemon.Doze(owed > 0);
    dozing_ = true;
  }
  if (!daemon.KnownAsleep()) return false;
  if (!heard_at_) heard_at_ = now;
  return true;
}

Outlook Waiter::FullOutlook() {
  Outlook outlook = Foresee();
  const Motion motion = BytesInMotion();
  outlook.bytes += motion.bytes;
  outlook.partly |= motion.partly;
  outlook.may_be_deaf |= process.deaf;
  // Another thread may finish our request, after the ring that announced it.
  outlook.may_miss |=
      outlook.may_be_deaf || process.spans_nodes || outlook.bytes > 0 || process.threads > 1;
  return outlook;
}

bool Waiter::ShouldSpin(Clock::time_point now, const Outlook& outlook) const {
  return outlook.imminent ||
         (outlook.bytes > 0 &&
          now - last_sign_ <
              kSpinPerTransfer + outlook.bytes * (outlook.partly ? 1ns : kSpinPerByte));
}

Duration Waiter::NapFor(Clock::time_point now, const Outlook& outlook) const {
  Duration nap =
      std::max((now - last_sign_) / kQuietPerNap, outlook.may_miss ? kShortNap : kRoutineNap);
  // Other nodes may hear of this sleep later than ours did, and what they send until then comes
  // without a ring. So naps grow anew from that moment, however long the quiet before it.
  if (heard_at_) nap = std::min(nap, std::max((now - *heard_at_) / kQuietPerNap, kRoutineNap));
  const bool blocks_threads = current == this && process.multithreaded && kHookHoldsMpiLock;
  if (outlook.may_be_deaf || outlook.bytes > kShortTransfer || blocks_threads) {
    nap = std::min(nap, kRoutineNap);
  }
  return std::min(nap, process.settings.longest_sleep);
}

void Waiter::Nap(Clock::time_point now) {
  // What changed before the bell was armed did not ring it.
  Outlook outlook = FullOutlook();
  Publish();
  outlook.may_be_deaf |= !FarRanksWillRing(now) && process.spans_nodes;
  const bool timed = outlook.may_be_deaf || process.spans_nodes;
  const Duration busy = outlook.may_be_deaf ? kBusyWake : kBusyColdWake;
  bool alive =
      ShouldSpin(now, outlook) || (timed && full_nap_ > 0ns && CpuTime() - cpu_at_wake_ > busy);
  const Duration nap = NapFor(now, outlook);
  if (!alive) {
    if (process.settings.report && !idle_at_first_nap_) idle_at_first_nap_ = IdleTime();
    const int inside = current == this ? 1 : 0;
    process.asleep_inside += inside;
    alive = node.own().bell.Sleep(*armed_, nap);
    process.asleep_inside -= inside;
    if (process.settings.report) process.totals.slept += (Clock::now() - now).count();
  }
  full_nap_ = alive ? 0ns : nap;
  if (alive) {
    armed_.reset();
    dozing_ = false;
    heard_at_.reset();
    --node.sleepers();
    last_sign_ = Clock::now();
    return;
  }
  if (timed) cpu_at_wake_ = CpuTime();
  polls_to_skip_ = kPollsBetweenNaps;
}

void Waiter::Conclude() {
  if (!settled_ && !process.settings.report) return;
  const Duration waited = Clock::now() - *start_;
  if (settled_) {
    --node.own().waiting;
    if (published_) node.own().since = 0;
    if (armed_) --node.sleepers();
    spin_time.Learn(waited);
  }
  if (!process.settings.report) return;
  process.totals.waited += waited.count();
  if (node.own().bell.armed() && full_nap_.count() > process.totals.latest) {
    process.totals.latest = full_nap_.count();
  }
  if (idle_at_first_nap_) process.totals.saved += (IdleTime() - *idle_at_first_nap_).count();
}

}  // namespace lull::wait
