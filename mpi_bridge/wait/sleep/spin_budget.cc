#include "sleep/spin_budget.h"

#include <utility>

#include "node/node.h"

namespace lull::wait {
namespace {

using namespace std::chrono_literals;

// No ring ends a short nap from another node, so one that jitter has caused makes a peer late too.
constexpr Duration kLeastAcrossNodes = 200us;

// A longer gap between two looks means that the core went to another rank.
constexpr Duration kLongestLook = 3us;

// A rank that waits half of the time may just have less to do, and then nothing is gained by a
// move.
Duration Earned(Duration time, bool overdrawn) { return overdrawn ? time / 4 : time * 2 / 3; }

}  // namespace

void SpinBudget::Restart(Clock::time_point now) {
  credit_ = std::min<Duration>(credit_ + Earned(now - last_look_, overdrawn_), kMostCredit);
  last_look_ = now;
  spun_ = {};
}

// Where ranks outnumber cores, a waiter yields between looks. While another rank takes the core,
// that wastes nothing and is quicker than a sleep. But one that keeps finding its core free must
// sleep at once, for only then does the kernel move a rank there from a core that has too many.
bool SpinBudget::Allows(Clock::time_point now) {
  const Duration gap = now - std::exchange(last_look_, now);
  const Duration used = node.crowded() ? std::min(gap, kLongestLook) : gap;
  spun_ += used;
  if (process.settings.spin) return spun_ < *process.settings.spin;
  const Duration least = process.spans_nodes ? kLeastAcrossNodes : 0ns;
  if (!node.crowded()) return spun_ < std::max(own_core_.get(), least);
  credit_ = std::clamp<Duration>(credit_ + Earned(gap, overdrawn_) - used, 0ns, kMostCredit);
  overdrawn_ = overdrawn_ ? credit_ < kMostCredit : credit_ == 0ns;
  return spun_ < std::max(overdrawn_ ? 0ns : shared_core_.get(), least);
}

void SpinBudget::Learn(Duration waited) {
  (node.crowded() ? shared_core_ : own_core_).Learn(waited);
}

}  // namespace lull::wait
