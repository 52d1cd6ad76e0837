#include "cli/wait.h"

#include "cli/progress.h"
#include "cli/readable.h"
#include "cli/status_feed.h"
#include "wire/exit_codes.h"

namespace lull::cli {
namespace {

constexpr double kSecondsPerTick = 1;  // for the time left
constexpr double kSecondsToAnswer = 5;
// Workers that were started along with us may need a moment.
constexpr double kSecondsWithoutWorkers = 5;

bool HasDied(const v1::MemberStatus& member) { return member.activity() == v1::MemberStatus::DIED; }

// Whoever is left may still finish the tasks. But if a rank has died and nobody is left, nobody is
// about to come either.
bool IsOver(const v1::JobStatus& job) {
  if (job.home_silent() || HasRanks(job)) return false;
  return Unfinished(job.total()) == 0 || (std::ranges::none_of(job.members(), IsPresent) &&
                                          std::ranges::any_of(job.members(), HasDied));
}

// A line on standard error that is drawn over and over, if that is a terminal.
class Bar {
 public:
  Bar() = default;
  Bar(const Bar&) = delete;
  Bar& operator=(const Bar&) = delete;
  ~Bar() { End(); }

  bool visible() const { return visible_; }

  void Draw(const v1::QueueStatus& counts) {
    if (!visible_) return;
    Screen screen = Screen::Of(STDERR_FILENO);
    --screen.columns;  // or the cursor would wrap
    ScreenLine line(screen);
    progress_.Draw(counts, line);
    fmt::print(stderr, "\r{}\x1b[K", line.text());
    drawn_ = true;
  }

  void End() {
    if (std::exchange(drawn_, false)) std::fputc('\n', stderr);
  }

 private:
  const bool visible_ = isatty(STDERR_FILENO) == 1;
  bool drawn_ = false;
  Progress progress_;
};

int Conclude(const v1::JobStatus& job) {
  const v1::QueueStatus& counts = job.total();
  fmt::print("{}.\n", Verdict(counts, job.name()));
  RequireAllSubmitted(job);
  return Succeeded(counts) ? 0 : kUnsuccessfulExitCode;
}

}  // namespace

int Wait(const NamedJob& job, std::optional<double> seconds) {
  const Clock::time_point start = Clock::now();
  StatusFeed feed(job);
  Bar bar;
  for (bool warned = false;;) {
    const double waited = std::chrono::duration<double>(Clock::now() - start).count();
    const auto status = feed.Latest();
    // A short limit is a way to ask how things stand, so the broker gets the time to say.
    double nap = std::max(seconds.value_or(1e9), status ? 0 : kSecondsToAnswer) - waited;
    if (status) {
      const v1::JobStatus& now = status->jobs(0);
      RequireIntact(now);
      bar.Draw(now.total());
      if (IsOver(now)) return bar.End(), Conclude(now);
      if (nap <= 0)
        throw Fault(v1::CODE_TIMEOUT, "the time is up: {}", Verdict(now.total(), job.name));
      const bool unattended = !warned && std::ranges::none_of(now.members(), IsPresent);
      if (unattended && waited >= kSecondsWithoutWorkers) {
        bar.End();
        fmt::print(stderr, "lull: the job has no workers; waiting for some, such as `lull work`\n");
        warned = true;
      }
      if (unattended || bar.visible()) nap = std::min(nap, kSecondsPerTick);
    }
    if (nap <= 0) throw Fault(v1::CODE_TIMEOUT, "the time is up, and the broker has not answered");
    AwaitReadable({feed.fd()}, nap);
  }
}

}  // namespace lull::cli
