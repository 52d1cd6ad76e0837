#include "broker.h"

#include <sys/random.h>
#include <sys/resource.h>

#include <absl/time/time.h>

#include <fstream>

#include "log.h"
#include "wire/rules.h"

namespace lull {
namespace {

v1::DaemonStatus OwnStatus(Instant started) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;

  v1::DaemonStatus status;
  status.set_version(LULL_VERSION);
  status.set_pid(getpid());
  status.set_uptime_seconds(SecondsBetween(started, Instant::clock::now()));
  status.set_cpu_seconds(absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                                               absl::DurationFromTimeval(usage.ru_stime)));
  status.set_wakeups(usage.ru_nvcsw);
  status.set_resident_bytes(resident_pages * getpagesize());
  return status;
}

}  // namespace

void Broker::Receive(Link& link, v1::Request& request) {
  if (link.job_ != nullptr) return link.job_->Apply(link, request);
  if (link.member_ != 0) return;
  try {
    JobFor(link.peer().uid, request.join()).Admit(link, request);
  } catch (const Fault& fault) {
    link.Send(fault.AsLastReply());
  }
}

void Broker::Lose(Link& link) {
  if (link.job_ != nullptr) link.job_->Lose(link);
}

HostedJob& Broker::JobFor(uid_t user, const v1::Join& join) {
  if (join.as_case() == v1::Join::AS_NOT_SET) {
    throw Fault(v1::CODE_INVALID, "the first request must join a job");
  }
  if (join.has_launch()) return Launch(user, join.launch());
  if (join.has_guest()) {
    CheckName("job", join.guest());
    if (HostedJob* job = FindNamed(user, join.guest())) return *job;
    throw Fault(v1::CODE_NO_JOB, "you have no job named \"{}\"; `lull status` shows your jobs",
                join.guest());
  }
  const uint64_t id = join.has_rank()    ? join.rank().job()
                      : join.has_clone() ? join.clone().of().job()
                      : join.has_watch() ? join.watch().member().job()
                                         : join.outlast();
  const auto found = jobs_.find(id);
  if (found == jobs_.end() || found->second->owner() != user) {
    throw Fault(v1::CODE_NO_JOB, "you have no job {:016x} at this broker", id);
  }
  return *found->second;
}

HostedJob& Broker::Launch(uid_t user, const v1::Join::Launch& launch) {
  if (!launch.name().empty()) {
    CheckName("job", launch.name());
    if (FindNamed(user, launch.name()) != nullptr) {
      throw Fault(v1::CODE_BUSY, "job \"{}\" is in use; wait for it to end, or choose another name",
                  launch.name());
    }
  }
  uint64_t id = 0;
  Checked(getrandom(&id, sizeof id, 0), "draw a job id");
  Job::Settings settings{id, launch.name(), std::max(launch.size(), 1U), options_.max_task_size};
  auto job = std::make_unique<HostedJob>(reactor_, user, settings, [this, id] { Retire(id); });
  Log("job {:016x} of user {} starts with {} ranks", id, user, settings.ranks);
  return *(jobs_[id] = std::move(job));
}

HostedJob* Broker::FindNamed(uid_t user, const std::string& name) const {
  for (const auto& [id, job] : jobs_) {
    if (job->owner() == user && job->core().settings().name == name) return job.get();
  }
  return nullptr;
}

void Broker::Retire(uint64_t id) {
  Log("job {:016x} has ended", id);
  jobs_.erase(id);
  if (idle()) on_idle_();
}

v1::StatusReply Broker::Status(uid_t caller, const v1::StatusRequest& request) const {
  v1::StatusReply reply;
  *reply.mutable_daemon() = OwnStatus(started_);
  for (const auto& [id, job] : jobs_) {
    if ((caller == 0 || caller == job->owner()) &&
        (request.job().empty() || request.job() == job->core().settings().name)) {
      *reply.add_jobs() = job->Status();
    }
  }
  std::ranges::sort(*reply.mutable_jobs(), std::greater(), &v1::JobStatus::age_seconds);
  return reply;
}

}  // namespace lull
