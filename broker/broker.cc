#include "broker.h"

#include <malloc.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <absl/time/time.h>

#include <fstream>
#include <set>

#include "wire/descriptor_passing.h"
#include "wire/rules.h"
#include "wire/text.h"
#include "wire/whereabouts.h"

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

JobKey KeyFor(uid_t user, const v1::Join& join) {
  if (join.as_case() == v1::Join::AS_NOT_SET) {
    throw Fault(v1::CODE_INVALID, "the first request must join a job");
  }
  if (!join.job().empty() || join.has_guest() || join.has_inspect()) {
    CheckName("job", join.job());
    return {user, join.job()};
  }
  // The nonce is the id, so that a launcher finds its job again even if it never got a reply.
  uint64_t id = join.has_launch()  ? join.nonce()
                : join.has_rank()  ? join.rank().job()
                : join.has_clone() ? join.clone().of().job()
                : join.has_watch() ? join.watch().member().job()
                                   : join.outlast();
  if (join.has_launch() && id == 0) Checked(getrandom(&id, sizeof id, 0), "draw a job id");
  return {user, "", id};
}

// Empty if another broker has the journal open, or it cannot be read.
std::string NameIn(const fs::path& path) try {
  std::string name;
  JournalFile(path, /*durable=*/true).Read(JournalFile::kLog, [&](std::string_view row) {
    Rows::ForEachIn(row, [&](const v1::Record& record) {
      if (record.has_header()) name = record.header().name();
    });
    return false;
  });
  return name;
} catch (const Fault&) {
  return "";
}

}  // namespace

Broker::Tenant::Tenant(Broker& broker, uid_t user)
    : quota(broker.options_),
      facilities{broker.reactor_, broker.options_, user, quota,
                 [&broker, user] { broker.NoteChange(user); }} {}

Broker::Broker(Reactor& reactor, const Options& options)
    : reactor_(reactor), options_(options), shelf_(options) {
  for (const JobKey& key : shelf_.Unfinished()) Host(key);
}

void Broker::Receive(Link& link, v1::Request& request) {
  if (link.job != nullptr) return link.job->Receive(link, request);
  if (!suspended_ && !std::exchange(link.has_asked, true)) Join(link, request);
}

void Broker::Lose(Link& link) {
  if (link.job != nullptr) link.job->Lose(link);
}

void Broker::Join(Link& link, v1::Request& request) try {
  const v1::Join& join = request.join();
  const JobKey key = KeyFor(link.peer().uid, join);
  if (!join.returning()) QuotaOf(key.user).CheckLink();
  if (Relay* relay = FindRelay(key, join)) return relay->Receive(link, request);
  if (!jobs_.contains(key) && !fs::exists(shelf_.PathOf(key))) {
    if (!join.has_launch() || join.returning()) throw NoSuchJob(key);
    QuotaOf(key.user).CheckJob(TakeStock(key.user));
  }
  Host(key).Receive(link, request);
} catch (const Fault& fault) {
  link.Tell(fault.AsLastReply());
} catch (const std::system_error& error) {
  link.Tell(Fault(v1::CODE_SYSTEM, "{}", Printable(error.what())).AsLastReply());
}

void Broker::Register(Fd connection) {
  BoardHello hello;
  const Fd file = ReceiveDescriptor(connection, hello);
  struct stat board {};
  if (!file || hello.magic != BoardHello::kMagic || fstat(*file, &board) != 0) {
    throw Fault(v1::CODE_UNSUPPORTED, "a drop-in is of another version");
  }
  const std::pair place(PeerOf(connection).uid, board.st_ino);
  Facilities& facilities = FacilitiesOf(place.first);
  if (!facilities.quota.HasLinkToSpare() || facilities.quota.Overdrawn()) return;
  const auto on_gone = [this, place] {
    drop_ins_.erase(place);
    NoteDeparture();
  };
  drop_ins_.try_emplace(place, facilities, hello, file, on_gone)
      .first->second.Add(hello, std::move(connection));
}

// Null for a job of this node.
Relay* Broker::FindRelay(const JobKey& key, const v1::Join& join) {
  if (join.has_home()) {
    const std::pair place(key.user, join.home().secret());
    if (!relays_.contains(place)) QuotaOf(key.user).CheckLink();
    const auto on_gone = [this, place] {
      relays_.erase(place);
      NoteDeparture();
    };
    return &relays_.try_emplace(place, FacilitiesOf(key.user), join, on_gone).first->second;
  }
  if (!(join.has_guest() || join.has_inspect()) || jobs_.contains(key)) return nullptr;
  for (auto& [place, relay] : relays_) {
    if (place.first == key.user && relay.name() == key.name) return &relay;
  }
  return nullptr;
}

HostedJob& Broker::Host(const JobKey& key) {
  if (!jobs_.contains(key)) {
    auto job = std::make_unique<HostedJob>(
        FacilitiesOf(key.user), shelf_, key,
        [this, key](HostedJob::Applicants applicants) { Retire(key, std::move(applicants)); });
    jobs_[key] = std::move(job);
    if (!key.name.empty()) TakeStock(key.user);
  }
  return *jobs_[key];
}

void Broker::Retire(const JobKey& key, HostedJob::Applicants applicants) {
  jobs_.erase(key);
  if (!key.name.empty()) TakeStock(key.user);
  for (HostedJob::Applicant& applicant : applicants) Join(*applicant.link, applicant.request);
  NoteChange(key.user);
  NoteDeparture();
}

void Broker::NoteDeparture() {
  if (!idle()) return;
  malloc_trim(0);
  on_idle_();
}

uint64_t Broker::TakeStock(uid_t user) {
  std::set<fs::path> running;
  for (const auto& [key, job] : jobs_) {
    if (key.user == user) running.insert(shelf_.PathOf(key));
  }
  uint64_t jobs = running.size();
  uint64_t disk = 0;
  for (const fs::path& path : shelf_.NamedOf(user)) {
    if (running.contains(path)) continue;
    ++jobs;
    disk += JournalFile::BytesOf(path);
  }
  QuotaOf(user).SetShelved(disk);
  return jobs;
}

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
        hosted.contains(path) ? hosted[path] : std::pair(NameIn(path), false);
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

v1::Reply Broker::Remove(uid_t caller, const v1::RemoveRequest& request) try {
  CheckName("job", request.job());
  if (suspended_) throw Fault(v1::CODE_NO_BROKER, "the broker is stopping; try again");
  const JobKey key{caller, request.job()};
  if (const auto hosted = jobs_.find(key); hosted != jobs_.end()) {
    hosted->second->Remove();
    return {};
  }
  const fs::path path = shelf_.PathOf(key);
  if (std::error_code ignored; !fs::exists(path, ignored)) throw NoSuchJob(key);
  try {
    JournalFile(path, /*durable=*/true).Discard();
  } catch (const Unreadable&) {
    JournalFile::Delete(path);
  }
  TakeStock(caller);
  return {};
} catch (const Fault& fault) {
  return fault.AsReply();
}

void Broker::Suspend() {
  suspended_ = true;
  for (const auto& [key, job] : jobs_) job->Suspend();
  relays_.clear();
  drop_ins_.clear();
}

}  // namespace lull
