#include "cli/progress.h"

#include "cli/print_status.h"

namespace lull::cli {
namespace {

using namespace std::chrono_literals;

// The rate is taken over at least this time and this many tasks, so that it also suits long ones.
constexpr auto kRateWindow = 20s;
constexpr uint64_t kRateTasks = 20;
constexpr auto kShortestWindow = 2s;

constexpr int kWidestBar = 50;
constexpr int kRoomForNumbers = 48;

std::string Repeated(std::string_view text, int count) {
  std::string all;
  for (; count > 0; --count) all += text;
  return all;
}

void DrawBar(const v1::QueueStatus& counts, int width, ScreenLine& line) {
  const auto cells = [&](uint64_t tasks) {
    return static_cast<int>(tasks * width / std::max(Total(counts), 1UL));
  };
  const int bad =
      Ended(counts) > counts.done() ? std::max(cells(Ended(counts) - counts.done()), 1) : 0;
  const int good = std::max(cells(Ended(counts)) - bad, 0);
  line.Add(Repeated("█", good), Ink::kGreen).Add(Repeated("▒", bad), Ink::kRed);
  line.Add(Repeated("·", width - good - bad), Ink::kDim);
}

}  // namespace

double Progress::Rate(const v1::QueueStatus& counts) {
  const Clock::time_point now = Clock::now();
  const uint64_t ended = Ended(counts);
  // Fewer have ended after a retry. Time in which nobody works says nothing of the rate to come.
  const bool stands_still = counts.running() == 0 && counts.per_second() == 0;
  if (!seen_.empty() && (ended < seen_.back().second || stands_still)) seen_.clear();
  if (seen_.empty() || ended != seen_.back().second) seen_.emplace_back(now, ended);
  while (seen_.size() > 1 && now - seen_[1].first > kRateWindow &&
         ended - seen_[1].second >= kRateTasks) {
    seen_.pop_front();
  }
  const std::chrono::duration<double> window = now - seen_.front().first;
  if (window < kShortestWindow) return counts.per_second();
  return static_cast<double>(ended - seen_.front().second) / window.count();
}

void Progress::Draw(const v1::QueueStatus& counts, ScreenLine& line) {
  const double rate = Rate(counts);
  const bool moving = rate > 0 && Unfinished(counts) > 0;
  // By the room alone, so that the bars of a job line up, and do not jump as the numbers change.
  DrawBar(counts, std::min(std::max(line.room() - kRoomForNumbers, line.room() / 4), kWidestBar),
          line);
  const auto add = [&](const std::string& text, Ink ink) {
    const bool fits = WidthOf(text) <= line.room();
    if (fits) line.Add(text, ink);
    return fits;
  };
  add(fmt::format(" {:3}%", 100 * Ended(counts) / std::max(Total(counts), 1UL)), Ink::kBold);
  add(fmt::format("  {}/{}", Ended(counts), Total(counts)), Ink::kPlain);
  if (counts.failed() > 0) add(fmt::format("  {} failed", counts.failed()), Ink::kRed);
  if (!moving) return;
  const double seconds = std::ceil(static_cast<double>(Unfinished(counts)) / rate);
  if (add(fmt::format("  {} left", HumanSeconds(seconds)), Ink::kPlain))
    add("  " + HumanRate(rate), Ink::kDim);
}

}  // namespace lull::cli
