#include "cli/prometheus.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <map>

namespace lull::cli {
namespace {

std::string Label(std::string_view name, const std::string& value) {
  return fmt::format("{}=\"{}\"", name,
                     absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
}

class Metrics {
 public:
  template <class Number>
  void Add(const std::string& name, std::string_view help, const std::string& labels,
           Number value) {
    std::string& family = families_[name];
    if (family.empty()) {
      family = fmt::format("# HELP lull_{0} {1}\n# TYPE lull_{0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    }
    family += fmt::format("lull_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }

  std::string Text() const {
    std::string text;
    for (const auto& [name, family] : families_) text += family;
    return text;
  }

 private:
  std::map<std::string, std::string> families_;
};

void AddDaemon(const v1::DaemonStatus& daemon, Metrics& metrics) {
  metrics.Add("daemon_info", "The broker's version.", Label("version", daemon.version()), 1);
  metrics.Add("daemon_uptime_seconds", "How long the broker has run.", "", daemon.uptime_seconds());
  metrics.Add("daemon_cpu_seconds_total", "The broker's CPU time.", "", daemon.cpu_seconds());
  metrics.Add("daemon_wakeups_total", "How often its threads have woken.", "", daemon.wakeups());
  metrics.Add("daemon_resident_bytes", "The broker's memory.", "", daemon.resident_bytes());
}

void AddQueue(const v1::QueueStatus& queue, const std::string& labels, Metrics& metrics) {
  for (const auto& [state, count] :
       std::map<std::string, uint64_t>{{"waiting", queue.waiting()},
                                       {"running", queue.running()},
                                       {"done", queue.done()},
                                       {"failed", queue.failed()},
                                       {"cancelled", queue.cancelled()}}) {
    metrics.Add("tasks", "Tasks, by where they stand.", labels + "," + Label("state", state),
                count);
  }
  metrics.Add("task_retries_total", "How often a task went back to its queue.", labels,
              queue.retried());
}

void AddJob(const v1::JobStatus& job, Metrics& metrics) {
  // Prometheus has its own use for the label "job".
  const std::string labels =
      fmt::format("{},{},uid=\"{}\"", Label("job_id", job.id()),
                  Label("job_name", job.has_program() ? job.program() : job.name()), job.uid());
  metrics.Add("job_memory_bytes", "What a job holds in its broker.", labels, job.memory_bytes());
  for (const v1::QueueStatus& queue : job.queues()) {
    AddQueue(queue, labels + "," + Label("queue", queue.name()), metrics);
  }
  std::map<std::string, int> members;
  for (const v1::MemberStatus& member : job.members()) {
    ++members[absl::AsciiStrToLower(v1::MemberStatus::Activity_Name(member.activity()))];
  }
  for (const auto& [activity, count] : members) {
    metrics.Add("members", "Members, by what they are doing.",
                labels + "," + Label("activity", activity), count);
  }
}

}  // namespace

std::string AsPrometheus(const v1::StatusReply& status) {
  Metrics metrics;
  metrics.Add("up", "Whether a broker is running.", "", status.has_daemon() ? 1 : 0);
  if (status.has_daemon()) AddDaemon(status.daemon(), metrics);
  for (const v1::JobStatus& job : status.jobs()) AddJob(job, metrics);
  return metrics.Text();
}

}  // namespace lull::cli
