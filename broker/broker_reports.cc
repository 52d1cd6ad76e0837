// What the broker tells of itself and its jobs.
#include <absl/time/time.h>
#include <sys/resource.h>

#include <fstream>

#include "broker.h"
#include "journal/journal_file.h"

namespace lull {
namespace {

namespace fs = std::filesystem;

// For other nodes, when a status is gathered.
constexpr std::chrono::seconds kTimeToAnswer{2};

v1::DaemonStatus OwnStatus(Instant started) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;

  v1::DaemonStatus status;
  status.set_version(LULL_VERSION);
  status.set_pid(getpid());
  status.set_uptime_seconds(SecondsBetween(started, Now()));
  status.set_cpu_seconds(absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                                               absl::DurationFromTimeval(usage.ru_stime)));
  status.set_wakeups(usage.ru_nvcsw);
  status.set_resident_bytes(resident_pages * getpagesize());
  return status;
}

// Empty if another broker has the journal open, or the name cannot be read.
std::string NameIn(const fs::path& path, v1::ListReply& list) try {
  JournalFile file(path, /*durable=*/true);
  if (file.damage()) list.add_troubles(file.damage()->fault.what());
  std::string name;
  const auto find_name = [&](std::string_view row) {
    Rows::ForEachIn(row, [&](const v1::Record& record) {
      if (record.has_header()) name = record.header().name();
    });
    return false;
  };
  try {
    file.Read(JournalFile::kLog, find_name, 0);
  } catch (const Unreadable&) {
    if (!file.damage()) throw;
  }
  return name;
} catch (const Fault& fault) {
  if (fault.code() != v1::CODE_BUSY) list.add_troubles(fault.what());
  return "";
}

}  // namespace

void Broker::Status(uid_t caller, const v1::StatusRequest& request,
                    std::function<void(v1::StatusReply)> on_done) {
  const auto survey = std::make_shared<Survey>(
      reactor_, kTimeToAnswer, [caller, on_done = std::move(on_done)](v1::StatusReply reply) {
        std::ranges::sort(*reply.mutable_jobs(), std::greater(), [&](const v1::JobStatus& job) {
          return std::pair(job.uid() == caller, job.age_seconds());
        });
        for (v1::JobStatus& job : *reply.mutable_jobs()) {
          if (job.has_program())
            std::ranges::sort(*job.mutable_members(), {}, &v1::MemberStatus::rank);
        }
        on_done(std::move(reply));
      });
  const auto is_wanted = [&](uid_t user, const std::string& name) {
    return (caller == 0 || caller == user) && (request.job().empty() || request.job() == name);
  };
  *survey->reply().mutable_daemon() = OwnStatus(started_);
  for (const auto& [key, job] : jobs_) {
    if (!is_wanted(key.user, key.name)) continue;
    if (auto status = job->Status()) *survey->reply().add_jobs() = *std::move(status);
  }
  for (auto& [place, relay] : relays_) {
    if (is_wanted(place.first, relay.name())) relay.AddTo(survey);
  }
  for (auto& [place, job] : drop_ins_) {
    if (is_wanted(place.first, "")) job.AddTo(survey);
  }
}

void Broker::AddFollower(uid_t caller, Follower& follower) {
  QuotaOf(caller).CheckLink();
  QuotaOf(caller).Update({}, {.links = 1});
  followers_[&follower] = caller;
}

void Broker::RemoveFollower(Follower& follower) {
  QuotaOf(followers_.extract(&follower).mapped()).Update({.links = 1}, {});
  NoteDeparture();
}

void Broker::NoteChange(uid_t user) {
  for (const auto& [follower, caller] : followers_) {
    if (caller == 0 || caller == user) follower->OnChange();
  }
}

v1::ListReply Broker::List(uid_t caller) const {
  std::map<fs::path, std::pair<std::string, bool>> hosted;
  for (const auto& [key, job] : jobs_) {
    if (key.user == caller) hosted[shelf_.PathOf(key)] = {key.name, job->running()};
  }
  v1::ListReply reply;
  for (const fs::path& path : shelf_.NamedOf(caller)) {
    const auto [name, running] =
        hosted.contains(path) ? hosted[path] : std::pair(NameIn(path, reply), false);
    std::error_code gone;
    const auto idle = fs::file_time_type::clock::now() - fs::last_write_time(path, gone);
    if (name.empty() || gone) continue;
    v1::ListReply::Job& job = *reply.add_jobs();
    job.set_name(name);
    job.set_running(running);
    job.set_disk_bytes(JournalFile::BytesOf(path));
    if (!running) job.set_idle_seconds(std::chrono::duration<double>(idle).count());
  }
  for (const auto& [place, relay] : relays_) {
    if (place.first != caller || relay.name().empty()) continue;
    auto job = std::ranges::find(*reply.mutable_jobs(), relay.name(), &v1::ListReply::Job::name);
    v1::ListReply::Job& listed = job != reply.mutable_jobs()->end() ? *job : *reply.add_jobs();
    listed.set_name(relay.name());
    listed.set_running(true);
  }
  std::ranges::sort(*reply.mutable_jobs(), {}, &v1::ListReply::Job::name);
  return reply;
}

}  // namespace lull
