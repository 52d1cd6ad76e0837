// How the members of a hosted job join, return and die.
#include <sys/random.h>

#include "hosted_job.h"
#include "log.h"
#include "net/tcp.h"
#include "process.h"
#include "wire/node_identity.h"

namespace lull {
namespace {

// After a restart, nothing is handed out for so long, unless all are back.
constexpr std::chrono::seconds kRecovery{5};
// For a member whose process we cannot see, and that has not returned from a restart.
constexpr std::chrono::seconds kTimeToReturn{10};

}  // namespace

void HostedJob::Reopen() {
  reopened_ = true;
  foreign_ = !key_.name.empty() && job_.ledger().owners_present() > 0 &&
             job_.ledger().header().node() != NodeIdentity();
  if (!foreign_) TakeUpMembers();
}

void HostedJob::TakeUpMembers() {
  const v1::Home& home = job_.ledger().header().home();
  try {
    if (home.node() == NodeIdentity() && !job_.ledger().present().empty()) OpenGate(home);
  } catch (const Fault& fault) {
    Log("{}", fault.what());
  }
  job_.Reopen(Now() +
              std::max<Instant::duration>(kRecovery, far_members_ ? SilenceOf(home) : kRecovery));
  std::vector<MemberId> dead;
  for (const Member* member : job_.ledger().present()) {
    const v1::Arrival& arrival = member->arrival;
    const auto pid = static_cast<pid_t>(arrival.pid());
    // Opened first, so that the birth is that of the process that we then watch.
    Fd process = OpenProcess(pid);
    if (arrival.nonce() == 0 || (arrival.relayed() && !far_members_) ||
        (arrival.birth() != 0 && (!process || BirthOf(pid) != arrival.birth()))) {
      dead.push_back(member->id);
    } else if (arrival.birth() != 0) {
      WatchProcess(member->id, std::move(process));
    } else {
      Expect(member->id, arrival.relayed() ? SilenceOf(far_members_->home()) : kTimeToReturn);
    }
  }
  for (const MemberId member : dead) job_.Lose(Now(), member, effects_);
}

void HostedJob::AdmitApplicants() {
  if (journal_.closing()) return;
  std::erase_if(applicants_, [this](Applicant& applicant) {
    try {
      return Admit(*applicant.link, applicant.request);
    } catch (const Fault& fault) {
      applicant.link->Tell(fault.AsLastReply());
      return true;
    }
  });
}

// False if the link must wait longer.
bool HostedJob::Admit(Link& link, v1::Request& request) {
  const v1::Join& join = request.join();
  if (foreign_ && !join.has_inspect()) {
    if (!join.has_launch() || join.returning()) {
      throw Fault(v1::CODE_NO_JOB,
                  "job \"{}\" was launched on another node, or before a reboot, and has not ended; "
                  "join it there, or launch it again",
                  key_.name);
    }
    foreign_ = false;
    TakeUpMembers();
  }
  std::optional<std::string> notice = "";
  if (join.has_launch() && !join.returning() && !job_.Knows(join)) {
    notice = Launch(join);
    if (!notice) return false;
  } else if (job_.ledger().header().id() == 0) {
    throw NoSuchJob(key_);
  }
  if (join.has_inspect()) {
    inspectors_.Add(link);
    return true;
  }
  if (join.has_outlast() || join.has_watch()) {
    observers_.Add(link, join);
    return true;
  }

  v1::Arrival arrival;
  Fd process = link.relayed() ? Fd() : OpenProcess(link.peer().pid);
  arrival.set_pid(link.peer().pid);
  arrival.set_birth(process ? BirthOf(link.peer().pid) : 0);
  arrival.set_relayed(link.relayed());
  const bool known = job_.Knows(join);
  v1::Welcome welcome = job_.Admit(Now(), join, arrival, effects_);
  if (join.launch().spans_nodes()) *welcome.mutable_home() = job_.ledger().header().home();
  link.member = welcome.ticket().member();
  Attendee& attendee = attendees_[link.member];
  // It has returned before we saw its old link break. It will ask again for what that was to get.
  if (attendee.link != nullptr) attendee.link->HangUp();
  if (known) {
    const auto is_stale = [&](const Delivery& delivery) { return delivery.to == link.member; };
    std::erase_if(effects_.send, is_stale);
    std::erase_if(unstored_, [&](const auto& entry) { return is_stale(entry.second); });
  }
  attendee.link = &link;
  attendee.due_back.reset();
  attendee.welcome = welcome;
  attendee.notice = *notice;
  // A forked child keeps the socket open, so the process is watched too.
  if (process) WatchProcess(link.member, std::move(process));

  if (join.returning()) {
    effects_.send.push_back({.to = link.member});
  } else {
    if (request.wait_case() == v1::Request::WAIT_NOT_SET) request.set_sync(true);
    facilities_.quota.Describe(job_.pressure());
    job_.Apply(Now(), link.member, request, effects_);
  }
  return true;
}

// Returns what to tell the user, or nothing if the job's history is still being read.
std::optional<std::string> HostedJob::Launch(const v1::Join& join) {
  if (job_.ledger().owners_present() > 0) {
    // A launch whose daemons were all killed leaves members that are only awaited.
    if (std::ranges::all_of(job_.ledger().present(), [&](const Member* member) {
          return member->guest() || attendees_.at(member->id).due_back;
        })) {
      return std::nullopt;
    }
    throw Fault(v1::CODE_BUSY, "job \"{}\" is in use; wait for it to end, or choose another name",
                key_.name);
  }
  const std::optional<Rows> history =
      journal_.TakeHistory(!join.launch().only_submits(), facilities_.quota.max_memory());
  if (!history) return std::nullopt;
  uint64_t id = key_.id;
  while (id == 0) Checked(getrandom(&id, sizeof id, 0), "draw a job id");
  v1::Header header;
  header.set_id(id);
  header.set_name(key_.name);
  header.set_node(NodeIdentity());
  header.set_ranks(std::max(join.launch().size(), 1U));
  if (join.launch().spans_nodes() && !far_members_) OpenGate({});
  if (far_members_) *header.mutable_home() = far_members_->home();
  std::string notice = job_.Launch(Now(), header, *history, effects_);
  journal_.NoteLaunch();
  Log("job {:016x} of user {} starts with {} ranks", job_.ledger().header().id(), key_.user,
      header.ranks());
  return join.launch().only_submits() ? "" : notice;
}

void HostedJob::WatchProcess(MemberId member, Fd process) {
  attendees_[member].process.emplace(facilities_.reactor, std::move(process), [this, member] {
    if (Link* link = attendees_.at(member).link) link->Drain();
    if (attendees_.contains(member)) Bury(member);
    CarryOut();
  });
}

void HostedJob::Unlink(Link& link) {
  link.job = nullptr;
  observers_.Remove(link);
  inspectors_.Remove(link);
  std::erase_if(applicants_, [&](const Applicant& applicant) { return applicant.link == &link; });
  if (link.member != 0) attendees_.at(link.member).link = nullptr;
}

void HostedJob::Lose(Link& link) {
  Unlink(link);
  if (link.member != 0) Bury(link.member);
  reopened_ ? CarryOut() : Account();
}

void HostedJob::Bury(MemberId member) {
  if (Link* link = attendees_.at(member).link) link->Tell(ProcessEnded().AsLastReply());
  attendees_.erase(member);
  job_.Lose(Now(), member, effects_);
}

Fault NoSuchJob(const JobKey& job) {
  if (job.name.empty()) return {v1::CODE_NO_JOB, "you have no job {:016x} at this broker", job.id};
  return {v1::CODE_NO_JOB, "you have no job named \"{}\"; `lull jobs` lists yours", job.name};
}

}  // namespace lull
