#include "polling.h"

#include <memory>

#include "waiter.h"

namespace lull::wait {
namespace {

// Polls further apart than this have work between them.
constexpr std::chrono::microseconds kTightLoop{5};
// The first polls after a nap find the caches cold.
constexpr std::chrono::microseconds kTightAfterNap{100};

// A loop that finds something more often than this is at work, however tight it is.
constexpr std::chrono::milliseconds kFruitless{1};

// The loop may be watching something besides MPI, such as the time.
class LoopWaiter final : public Waiter {
  Outlook Foresee() override { return {.may_be_deaf = true}; }
};

struct Loop {
  Clock::time_point start;
  Clock::time_point last_poll;
  Duration tolerance;
  std::unique_ptr<Waiter> waiter;
};

}  // namespace

void NotePoll(bool found) {
  thread_local Loop loop;
  const Clock::time_point now = Clock::now();
  const Duration gap = now - std::exchange(loop.last_poll, now);
  const Duration tolerance = std::exchange(loop.tolerance, kTightLoop);
  if (found) loop.start = now;
  if (found || gap > tolerance) return loop.waiter.reset();
  if (now - loop.start < kFruitless) return;
  process.totals.polled += gap.count();
  if (!process.settings.sleep_in_polls) return;
  if (!loop.waiter) loop.waiter = std::make_unique<LoopWaiter>();
  loop.waiter->Poll();
  loop.last_poll = Clock::now();
  if (loop.last_poll - now > kTightLoop) loop.tolerance = kTightAfterNap;
}

}  // namespace lull::wait
