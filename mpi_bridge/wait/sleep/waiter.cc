#include "sleep/waiter.h"

#include <sched.h>

#include <utility>

#include "node/daemon.h"

namespace lull::wait {
namespace {

using namespace std::chrono_literals;

constexpr int kPollsBeforeClock = 128;  // so that a quick answer is not kept waiting by a read
constexpr int kPollsPerClockRead = 32;
constexpr Duration kSettling = 10us;

// MPI needs several looks to see a message, and takes only a few from a backlog in each.
constexpr int kPollsBeforeNap = 64;
constexpr int kPollsBetweenNaps = 8;

// Slower than any copy, to allow for scattered data and for sharing the core.
constexpr Duration kSpinPerByte = 10ns;
constexpr Duration kSpinPerTransfer = 100us;
constexpr Duration kImminent = 50ms;
// A transfer up to this size needs only a turn or two from each end.
constexpr int64_t kShortTransfer = 64 << 10;

// A nap is a fraction of the time since the last sign of life, which bounds how late it can make
// us.
constexpr int kQuietPerNap = 4;
constexpr Duration kShortNap = 50us;
constexpr Duration kRoutineNap = 9800us;
// Where no ring may come, naps grow beyond that only much later, and not far.
constexpr int kQuietPerUnrungNap = 200;
constexpr Duration kLongestUnrungNap = 50ms;
// Looks that cost more than this between two naps have moved data, which another node cannot
// announce.
constexpr Duration kBusyWake = 120us;
constexpr Duration kBusyColdWake = 1ms;
constexpr Duration kNapAfterBusyWake = 2ms;

// It grows while the thread is off its core.
Duration IdleTime() { return Clock::now().time_since_epoch() - CpuTime(); }

}  // namespace

constinit thread_local Waiter waiter;

void Waiter::Consider() {
  polls_to_skip_ = process.must_yield ? 0 : node.crowded() ? 1 : kPollsPerClockRead;
  if (!blocked_) {
    blocked_ = true;
    wait_->OnBlocked();
    RingPartners();
    if (!node.crowded()) {
      polls_to_skip_ = kPollsBeforeClock;
      return;
    }
  }
  const Clock::time_point now = Clock::now();
  if (!progress_) {
    progress_ = {.start = now, .last_sign = now};
    spin_budget_.Restart(now);
  }
  if (!progress_->settled && now - progress_->start >= kSettling) Settle();
  if (progress_->armed) return Nap(now);
  if (spin_budget_.Allows(now) || !progress_->settled) {
    if (process.must_yield) sched_yield();
    return;
  }
  Publish();
  if (ShouldSpin(now, FullOutlook(now))) {
    SpendOnUnseenSends(now);
    sched_yield();
  } else {
    ++node.sleepers();
    progress_->armed = node.own().bell.Arm();
    polls_to_skip_ = kPollsBeforeNap;
  }
}

void Waiter::Settle() {
  progress_->settled = true;
  if (!std::exchange(thread_counted_, true)) ++process.threads;
  ++node.own().waiting;
  node.own().rings_by_polls = 0;
  progress_->transfer = new Transfer(wait_->Sends());
  RingPartners();
}

// Shows the wait on the board, unless that of another thread is there.
void Waiter::Publish() {
  Berth& berth = node.own();
  int64_t vacant = 0;
  if (berth.since != vacant || !berth.since.compare_exchange_strong(vacant, -1)) return;
  progress_->published = true;
  berth.errand = wait_->Describe();
  berth.call = {};
  std::string_view(call_name).copy(berth.call.data(), berth.call.size());
  berth.since = progress_->start.time_since_epoch().count();
}

// Asks the other nodes to ring this rank, a step in each call; wire/board.h lists the steps.
bool Waiter::FarRanksWillRing(Clock::time_point now) {
  if (!daemon.found() || now - progress_->last_sign < kRoutineNap || !daemon.Keep()) return false;
  if (!process.spans_nodes) return true;
  if (!progress_->dozing) {
    const int64_t owed = BytesOwedFar();
    if (now - progress_->last_sign < owed * kSpinPerByte)
      return false;  // they may be moving unseen
    PostFarDebts();
    daemon.Doze(owed > 0);
    progress_->dozing = true;
  }
  if (!daemon.KnownAsleep()) return false;
  if (!progress_->heard_at) progress_->heard_at = now;
  return true;
}

Outlook Waiter::FullOutlook(Clock::time_point now) const {
  Outlook outlook = wait_->Foresee();
  const Motion motion = BytesInMotion();
  outlook.bytes += motion.bytes;
  outlook.partly |= motion.partly;
  // One of the ranks that are all there may be slow, on a disk or in the program's own reduction.
  if (outlook.imminent && now - progress_->last_sign > kImminent + outlook.bytes * kSpinPerByte) {
    outlook = {.may_miss_always = true};
  }
  outlook.may_miss_always |= process.may_miss_rings;
  // Another thread may finish our request, after the ring that announced it.
  outlook.may_miss_soon |= outlook.may_miss_always || process.spans_nodes || outlook.bytes > 0 ||
                           outlook.partly || process.threads > 1 || process.windows > 0 ||
                           node.AnyCollectiveFailed();
  return outlook;
}

bool Waiter::ShouldSpin(Clock::time_point now, const Outlook& outlook) const {
  return outlook.imminent ||
         (outlook.bytes > 0 &&
          now - progress_->last_sign <
              kSpinPerTransfer + outlook.bytes * (outlook.partly ? 1ns : kSpinPerByte));
}

Duration Waiter::NapFor(Clock::time_point now, const Outlook& outlook) const {
  Duration nap = std::max((now - progress_->last_sign) / kQuietPerNap,
                          outlook.may_miss_soon ? kShortNap : kRoutineNap);
  // Other nodes may hear of this sleep later than ours did, and what they send until then comes
  // without a ring. So naps grow anew from that moment, however long the quiet before it.
  if (progress_->heard_at)
    nap = std::min(nap, std::max((now - *progress_->heard_at) / kQuietPerNap, kRoutineNap));
  if (outlook.may_miss_always || outlook.bytes > kShortTransfer) {
    // An access to a window may take many steps, of which each would be late by a nap.
    const Duration growing =
        process.windows > 0 ? 0ns : (now - progress_->last_sign) / kQuietPerUnrungNap;
    nap = std::min(nap, std::clamp(growing, kRoutineNap, kLongestUnrungNap));
  }
  return std::min(nap, process.settings.longest_sleep);
}

void Waiter::Nap(Clock::time_point now) {
  // What changed before the bell was armed did not ring it.
  Outlook outlook = FullOutlook(now);
  Publish();
  outlook.may_miss_always |= !FarRanksWillRing(now) && process.spans_nodes;
  const bool timed = outlook.may_miss_always || process.spans_nodes;
  const Duration busy = outlook.may_miss_always ? kBusyWake : kBusyColdWake;
  const bool was_busy =
      timed && progress_->full_nap > 0ns && CpuTime() - progress_->cpu_at_wake > busy;
  // Cold caches or an interrupt can make one wake look busy, so a second, soon after, decides.
  const bool busy_twice = std::exchange(progress_->was_busy, was_busy) && was_busy;
  bool alive = std::exchange(progress_->traffic, false) || busy_twice || ShouldSpin(now, outlook);
  const Duration nap =
      std::min(NapFor(now, outlook), was_busy ? kNapAfterBusyWake : Duration::max());
  if (!alive) {
    if (process.settings.report && !progress_->idle_at_first_nap)
      progress_->idle_at_first_nap = IdleTime();
    alive = node.own().bell.Sleep(*progress_->armed, nap);
    if (process.settings.report) process.totals.slept += (Clock::now() - now).count();
  }
  progress_->full_nap = alive ? 0ns : nap;
  if (alive) {
    progress_->armed.reset();
    progress_->dozing = false;
    progress_->heard_at.reset();
    --node.sleepers();
    progress_->last_sign = Clock::now();
    spin_budget_.Restart(progress_->last_sign);
    return;
  }
  if (timed) progress_->cpu_at_wake = CpuTime();
  polls_to_skip_ = kPollsBetweenNaps;
}

void Waiter::Conclude() {
  const Progress done = *std::exchange(progress_, std::nullopt);
  if (!done.settled && !process.settings.report) return;
  const Duration waited = Clock::now() - done.start;
  if (done.settled) {
    --node.own().waiting;
    if (done.published) node.own().since = 0;
    if (done.armed) --node.sleepers();
    delete done.transfer;
    spin_budget_.Learn(waited);
  }
  if (!process.settings.report) return;
  process.totals.waited += waited.count();
  if (node.own().bell.armed() && done.full_nap.count() > process.totals.latest) {
    process.totals.latest = done.full_nap.count();
  }
  if (done.idle_at_first_nap)
    process.totals.saved += (IdleTime() - *done.idle_at_first_nap).count();
}

}  // namespace lull::wait
