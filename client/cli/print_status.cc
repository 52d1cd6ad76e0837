#include "cli/print_status.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>
#include <pwd.h>

#include <vector>

#include "wire/text.h"

namespace lull::cli {
namespace {

using Row = std::vector<std::string>;

// `alignment` has a '<' or a '>' for each column.
std::string Table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t at = 0; at < row.size(); ++at) {
      text += alignment[at] == '<' ? fmt::format("  {:<{}}", row[at], widths[at])
                                   : fmt::format("  {:>{}}", row[at], widths[at]);
    }
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  }
  return text;
}

std::string UserName(uid_t uid) {
  const passwd* user = getpwuid(uid);
  return user != nullptr ? Printable(user->pw_name) : fmt::format("user {}", uid);
}

std::string Queues(const v1::JobStatus& job) {
  std::vector<Row> rows = {
      {"QUEUE", "STATE", "WAITING", "RUNNING", "DONE", "FAILED", "CANCELLED", "RETRIED", "RATE"}};
  std::string notes;
  for (const v1::QueueStatus& queue : job.queues()) {
    std::string state = absl::AsciiStrToLower(v1::QueueStatus::State_Name(queue.state()));
    std::ranges::replace(state, '_', ' ');
    rows.push_back({queue.name(), state});
    for (const uint64_t count : {queue.waiting(), queue.running(), queue.done(), queue.failed(),
                                 queue.cancelled(), queue.retried()}) {
      rows.back().push_back(std::to_string(count));
    }
    rows.back().push_back(HumanRate(queue.per_second()));
    for (const auto& failure : queue.latest_failures()) {
      notes += fmt::format("  task {} in \"{}\" failed: {}\n", failure.index(), queue.name(),
                           failure.reason());
    }
  }
  if (job.queues_omitted() > 0) {
    notes +=
        fmt::format("  and {} that ended well\n", Counted(job.queues_omitted(), "older queue"));
  }
  return Table("<<>>>>>>>", rows) + notes;
}

std::string Members(const v1::JobStatus& job) {
  std::vector<Row> rows = {{"MEMBER", "HOST", "PID", "TASKS", "FOR", "DOING"}};
  for (const v1::MemberStatus& member : job.members()) {
    rows.push_back({member.name(), member.host(), std::to_string(member.pid()),
                    std::to_string(member.ended()), HumanSeconds(member.for_seconds()),
                    Doing(member)});
  }
  return Table("<<>>><", rows);
}

std::string MpiRanks(const v1::JobStatus& job) {
  std::vector<Row> rows;
  for (const v1::MemberStatus& rank : job.members()) {
    const std::string duration =
        rank.mpi_call().empty() ? "" : ", for " + HumanSeconds(rank.for_seconds());
    rows.push_back({fmt::format("{}: {}{}", rank.name(), Doing(rank), duration),
                    fmt::format("({}, pid {})", rank.host(), rank.pid())});
  }
  constexpr size_t kMissingShown = 8;
  std::vector<std::string> missing;
  for (uint32_t rank = 0; rank < job.ranks() && missing.size() <= kMissingShown; ++rank) {
    if (std::ranges::binary_search(job.members(), static_cast<int32_t>(rank), {},
                                   &v1::MemberStatus::rank))
      continue;
    missing.push_back(missing.size() < kMissingShown ? std::to_string(rank) : "...");
  }
  if (missing.empty()) return Table("<<", rows);
  return Table("<<", rows) +
         fmt::format("  no news of {}, ended or on a node without a daemon: {}\n",
                     Counted(job.ranks() - rows.size(), "rank"), fmt::join(missing, ", "));
}

std::string Job(const v1::JobStatus& job) {
  std::string text = Title(job) + Particulars(job) + '\n';
  if (!job.damage().empty()) text += "  " + job.damage() + '\n';
  if (job.has_program()) return text + MpiRanks(job);
  if (!job.queues().empty()) text += Queues(job) + '\n';
  return job.members().empty() ? text : text + Members(job);
}

}  // namespace

std::string HumanSeconds(double seconds) {
  if (seconds < 10) return fmt::format("{:.1f} s", seconds);
  const auto whole = static_cast<uint64_t>(seconds);
  if (whole < 120) return fmt::format("{} s", whole);
  if (whole < 7200) return fmt::format("{} min", whole / 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string HumanRate(double per_second) {
  if (per_second >= 1e6) return fmt::format("{:.1f}M/s", per_second / 1e6);
  if (per_second >= 1e4) return fmt::format("{:.0f}k/s", per_second / 1e3);
  if (per_second > 0 && per_second < 0.1) return fmt::format("{:.0f}/h", per_second * 3600);
  return fmt::format("{:.{}f}/s", per_second, per_second < 10 ? 1 : 0);
}

std::string Title(const v1::JobStatus& job) {
  if (job.has_program()) return "Program " + job.program();
  return job.name().empty() ? "Job " + job.id() : fmt::format("Job \"{}\"", job.name());
}

std::string Particulars(const v1::JobStatus& job) {
  std::string text = " of " + UserName(job.uid());
  if (job.age_seconds() >= 0.1) text += ", up " + HumanSeconds(job.age_seconds());
  if (job.memory_bytes() > 0) text += ", holding " + HumanBytes(job.memory_bytes());
  if (!job.home().empty()) text += ", with its home on " + job.home();
  return job.home_silent() ? text + ", which does not answer" : text;
}

std::string Doing(const v1::MemberStatus& member) {
  const std::string queues = fmt::format("{}", fmt::join(member.queues(), ", "));
  switch (member.activity()) {
    case v1::MemberStatus::WORKING:
      return "running " + Counted(member.held(), "task");
    case v1::MemberStatus::TAKING:
      return "waiting for a task from " + queues;
    case v1::MemberStatus::COLLECTING:
      return "waiting for a result from " + queues;
    case v1::MemberStatus::CALLING:
      return "calling " + queues;
    case v1::MemberStatus::PACED:
      return "waiting for room to submit";
    case v1::MemberStatus::AWAY:
      return "out of reach";
    case v1::MemberStatus::WAITING_IN_MPI:
      return member.mpi_call();
    case v1::MemberStatus::NOT_WAITING:
      return "not waiting in MPI";
    case v1::MemberStatus::LEFT:
      return "left";
    case v1::MemberStatus::DIED:
      return "died";
    default:
      return "outside Lull";
  }
}

std::string StatusForPeople(const v1::StatusReply& status) {
  if (!status.has_daemon()) return "No broker is running. One starts when a program needs it.\n";
  const v1::DaemonStatus& daemon = status.daemon();
  std::string text =
      fmt::format("lulld {}, pid {}, up {}: {:.2f} s of CPU, {}, {}\n", daemon.version(),
                  daemon.pid(), HumanSeconds(daemon.uptime_seconds()), daemon.cpu_seconds(),
                  Counted(daemon.wakeups(), "wake-up"), HumanBytes(daemon.resident_bytes()));
  if (status.jobs().empty()) text += "No jobs.\n";
  for (const v1::JobStatus& job : status.jobs()) text += '\n' + Job(job);
  return text;
}

std::string JobsForPeople(const v1::ListReply& list) {
  std::vector<Row> rows = {{"JOB", "DISK", "STATE"}};
  for (const v1::ListReply::Job& job : list.jobs()) {
    rows.push_back(
        {job.name(), HumanBytes(job.disk_bytes()),
         job.running() ? "running" : "stored " + HumanSeconds(job.idle_seconds()) + " ago"});
  }
  return list.jobs().empty() ? "No named jobs.\n" : Table("<><", rows);
}

}  // namespace lull::cli
