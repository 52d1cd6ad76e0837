#include "broker.h"

#include <malloc.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <set>

#include "daemon_environment.h"
#include "journal/journal_file.h"
#include "log.h"
#include "wire/descriptor_passing.h"
#include "wire/protocol.h"
#include "wire/rules.h"
#include "wire/text.h"
#include "wire/whereabouts.h"

namespace lull {
namespace {

namespace fs = std::filesystem;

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

Fault Missing(const JobKey& job, const fs::path& journal) {
  const fs::path aside = job.name.empty() ? JournalFile::FirstSetAside(journal) : "";
  if (aside.empty()) return NoSuchJob(job);
  return {v1::CODE_STORAGE, "the job is lost: its journal is damaged, and is set aside as {}",
          Printable(aside.string())};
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
  UnguardLaunch(*request.mutable_join());
  const v1::Join& join = request.join();
  CheckUnderstood(request);
  const JobKey key = KeyFor(link.peer().uid, join);
  if (!join.returning()) QuotaOf(key.user).CheckLink();
  if (Relay* relay = FindRelay(key, join)) return relay->Receive(link, request);
  if (!jobs_.contains(key) && !JournalFile::Exists(shelf_.PathOf(key))) {
    if (!join.has_launch() || join.returning()) throw Missing(key, shelf_.PathOf(key));
    QuotaOf(key.user).CheckJob(TakeStock(key.user));
  }
  Host(key).Receive(link, request);
} catch (const std::exception& error) {
  link.Tell(AsFault(error).AsLastReply());
}

void Broker::Register(Fd connection) {
  BoardHello hello;
  const Fd file = ReceiveDescriptor(connection, hello);
  struct stat board {};
  if (!file || hello.magic != BoardHello::kMagic || fstat(*file, &board) != 0) {
    return Log("a drop-in of user {} is of another version, and must do without this daemon",
               PeerOf(connection).uid);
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
        key, options_.job, std::make_unique<DaemonEnvironment>(FacilitiesOf(key.user), shelf_, key),
        QuotaOf(key.user),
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

v1::Reply Broker::Remove(uid_t caller, const v1::RemoveRequest& request) try {
  CheckName("job", request.job());
  if (suspended_) throw Fault(v1::CODE_NO_BROKER, "the broker is stopping; try again");
  const JobKey key{caller, request.job()};
  if (const auto hosted = jobs_.find(key); hosted != jobs_.end()) {
    hosted->second->Remove();
    return {};
  }
  const fs::path path = shelf_.PathOf(key);
  if (!JournalFile::Exists(path)) throw NoSuchJob(key);
  try {
    JournalFile(path, /*durable=*/true).Discard();
  } catch (const TooNew&) {
    JournalFile::Delete(path);
  }
  TakeStock(caller);
  return {};
} catch (const std::exception& error) {
  return AsFault(error).AsReply();
}

void Broker::Suspend() {
  suspended_ = true;
  for (const auto& [key, job] : jobs_) job->Suspend();
  relays_.clear();
  drop_ins_.clear();
}

}  // namespace lull
