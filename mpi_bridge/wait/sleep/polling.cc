#include "sleep/polling.h"

namespace lull::wait {
namespace {

using namespace std::chrono_literals;

// A program that uses more CPU than this between two polls is at work.
constexpr Duration kTightLoop = 5us;
// The first polls after a nap find the caches cold.
constexpr Duration kTightAfterNap = 100us;
// An interrupt counts as CPU time too, so a few longer gaps are let pass.
constexpr Duration kInterrupts = 200us;
constexpr int kTimePerInterrupt = 16;
// A loop that finds something more often than this is at work, however tight it is.
constexpr Duration kFruitless = 1ms;

// The loop may be watching something besides MPI, such as the time.
class LoopWait final : public Wait {
  Outlook Foresee() const override { return {.may_miss_always = true}; }
};

// It goes by CPU time, since a rank that shares its core is away for long between two polls.
struct Loop {
  Clock::time_point last_work;
  std::optional<Duration> cpu_after_poll;  // only measured once the loop is fruitless
  Duration spent{};
  Duration long_gaps{};  // of late
  Duration tolerance = kTightLoop;
};
constinit thread_local Loop loop;

void NoteWork() {
  loop = {.last_work = Clock::now()};
  waiter.End();
}

}  // namespace

void BeforePoll() {
  if (!loop.cpu_after_poll) return;
  if (const Duration gap = CpuTime() - *loop.cpu_after_poll; gap > loop.tolerance)
    loop.long_gaps += gap;
  // Any other call of MPI's has ended the loop's wait.
  if (loop.long_gaps > kInterrupts || !waiter.waiting()) NoteWork();
}

void AfterPoll(bool found) {
  if (found) return NoteWork();
  const Clock::time_point now = Clock::now();
  if (now - loop.last_work < kFruitless) return;
  if (!waiter.waiting()) {
    waiter.Begin(LoopWait());
  } else if (process.settings.sleep_in_polls) {
    waiter.Poll();
    loop.tolerance = Clock::now() - now > kTightLoop ? kTightAfterNap : kTightLoop;
  }
  const Duration cpu = CpuTime();
  const Duration spent = cpu - loop.cpu_after_poll.value_or(cpu);
  loop.cpu_after_poll = cpu;
  loop.long_gaps = std::max(loop.long_gaps - spent / kTimePerInterrupt, 0ns);
  // The report counts only loops that last long enough to sleep in.
  if ((loop.spent += spent) > kFruitless) process.totals.polled += spent.count();
}

}  // namespace lull::wait
