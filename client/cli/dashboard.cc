#include "cli/dashboard.h"

#include "cli/print_status.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr int kLeastRowsPerJob = 6;
constexpr int kMarksPerGroup = 10;
constexpr int kColumnsForHosts = 70;

struct State {
  std::string_view name;
  const char* mark;
  Ink ink;
};
constexpr std::array<State, 4> kStates = {{{"busy", "●", Ink::kGreen},
                                           {"asleep", "○", Ink::kBlue},
                                           {"left", "·", Ink::kDim},
                                           {"lost", "×", Ink::kRed}}};

const State& StateOf(const v1::MemberStatus& member) {
  switch (member.activity()) {
    case v1::MemberStatus::WORKING:
    case v1::MemberStatus::ELSEWHERE:
    case v1::MemberStatus::NOT_WAITING:
      return kStates[0];
    case v1::MemberStatus::LEFT:
      return kStates[2];
    case v1::MemberStatus::DIED:
    case v1::MemberStatus::AWAY:
      return kStates[3];
    default:
      return kStates[1];
  }
}

template <class Range, class Text>
int Widest(const Range& range, Text text) {
  int widest = 0;
  for (const auto& item : range) widest = std::max(widest, WidthOf(std::invoke(text, item)));
  return widest;
}

void ListMembers(const v1::JobStatus& job, const Screen& screen, Lines& lines) {
  const int names = Widest(job.members(), &v1::MemberStatus::name);
  const int hosts = Widest(job.members(), &v1::MemberStatus::host);
  for (const v1::MemberStatus& member : job.members()) {
    ScreenLine line(screen);
    line.Add("  ").Add(StateOf(member).mark, StateOf(member).ink);
    line.Add(fmt::format(" {:{}}  {:6}", member.name(), names, StateOf(member).name));
    if (screen.columns >= kColumnsForHosts)
      line.Add(fmt::format("  {:{}}", member.host(), hosts), Ink::kDim);
    const bool timed = member.activity() != v1::MemberStatus::NOT_WAITING;
    line.Add(
        fmt::format(" {:>7}  {}", timed ? HumanSeconds(member.for_seconds()) : "", Doing(member)));
    lines.push_back(line.text());
  }
}

std::string Legend(const v1::JobStatus& job, const Screen& screen) {
  ScreenLine line(screen);
  for (const State& state : kStates) {
    const auto count = std::ranges::count(job.members(), &state,
                                          [](const auto& member) { return &StateOf(member); });
    if (count > 0)
      line.Add("  ").Add(state.mark, state.ink).Add(fmt::format(" {} {}", count, state.name));
  }
  return line.text();
}

void MarkMembers(const v1::JobStatus& job, const Screen& screen, int rows, Lines& lines) {
  lines.push_back(Legend(job, screen));
  const int digits = WidthOf(std::to_string(job.members_size()));
  const int per_line =
      kMarksPerGroup * std::clamp((screen.columns - digits - 2) / (kMarksPerGroup + 1), 1, 10);
  for (int first = 0; first < job.members_size() && --rows > 0; first += per_line) {
    ScreenLine line(screen);
    if (rows == 1 && first + per_line < job.members_size()) {
      lines.push_back(
          line.Add(fmt::format("  and {} more", job.members_size() - first), Ink::kDim).text());
      return;
    }
    const v1::MemberStatus& leader = job.members(first);
    line.Add(
        fmt::format("  {:>{}}", leader.has_rank() ? std::to_string(leader.rank()) : "", digits),
        Ink::kDim);
    for (int at = first; at < std::min(first + per_line, job.members_size()); ++at) {
      if (at % kMarksPerGroup == 0) line.Add(" ");
      line.Add(StateOf(job.members(at)).mark, StateOf(job.members(at)).ink);
    }
    lines.push_back(line.text());
  }
}

}  // namespace

void Dashboard::DrawQueues(const v1::JobStatus& job, const Screen& screen, int rows, Lines& lines) {
  std::vector<v1::QueueStatus> queues;
  std::ranges::copy_if(job.queues(), std::back_inserter(queues), Total);
  if (std::ssize(queues) > rows) {
    // The newest that have work left, after one line for all.
    std::stable_partition(queues.begin(), queues.end(), std::not_fn(Unfinished));
    queues.erase(queues.begin(), queues.end() - (rows - 1));
    queues.insert(queues.begin(), job.total())->set_name("all queues");
  }
  const int names =
      std::min(Widest(queues, &v1::QueueStatus::name), std::max(screen.columns / 4, 2));
  for (const v1::QueueStatus& queue : queues) {
    ScreenLine line(screen);
    line.Add(fmt::format("  {:{}} ", ScreenLine::Shortened(queue.name(), names), names));
    const std::pair key(job.id(), queue.name());
    (shown_[key] = std::move(shown_before_[key])).Draw(queue, line);
    lines.push_back(line.text());
  }
}

Lines Dashboard::Draw(const v1::StatusReply& status, const Screen& screen) {
  shown_before_ = std::exchange(shown_, {});
  Lines lines = {
      ScreenLine(screen)
          .Add("lull top", Ink::kBold)
          .Add(fmt::format("  {} on {}", Counted(status.jobs_size(), "job"), Printable(HostName())))
          .Add("  q quits", Ink::kDim)
          .text()};
  for (int at = 0; at < status.jobs_size(); ++at) {
    const v1::JobStatus& job = status.jobs(at);
    const int jobs_left = status.jobs_size() - at;
    const int free_rows = screen.rows - static_cast<int>(lines.size()) - (jobs_left > 1 ? 1 : 0);
    if (at > 0 && free_rows < kLeastRowsPerJob) {
      lines.push_back(
          ScreenLine(screen).Add("and " + Counted(jobs_left, "more job"), Ink::kDim).text());
      break;
    }
    const int share = std::max(free_rows / jobs_left, kLeastRowsPerJob);
    const size_t end = lines.size() + share;
    lines.emplace_back();
    lines.push_back(ScreenLine(screen).Add(Title(job), Ink::kBold).Add(Particulars(job)).text());
    DrawQueues(job, screen, std::max((share - 2) / 3, 1), lines);
    const int rows = static_cast<int>(end - lines.size());
    job.members_size() <= rows ? ListMembers(job, screen, lines)
                               : MarkMembers(job, screen, rows, lines);
  }
  lines.resize(std::min<size_t>(lines.size(), screen.rows));
  return lines;
}

}  // namespace lull::cli
