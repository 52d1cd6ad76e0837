// How the members of a hosted job join, return and die.
#include <sys/random.h>

#include "hosted_job.h"
#include "log.h"
#include "net/tcp.h"
#include "wire/protocol.h"

namespace lull {
namespace {

// After a restart, nothing is handed out for so long, unless all are back.
constexpr std::chrono::seconds kRecovery{5};
// For a member whose process we cannot see, and that has not returned from a restart.
constexpr std::chrono::seconds kTimeToReturn{10};
// Between tries to watch a process, while we are out of descriptors.
constexpr std::chrono::seconds kTimeToLookAgain{1};

}  // namespace

void HostedJob::Reopen() {
  reopened_ = true;
  if (const std::optional<Damage>& damage = journal_.damage()) {
    Log("{}", damage->fault.what());
    if (key_.name.empty()) journal_.SetAside();
    return;
  }
  foreign_ = !key_.name.empty() && job_.ledger().owners_present() > 0 &&
             job_.ledger().header().node() != environment_->node();
  if (!foreign_) TakeUpMembers();
}

void HostedJob::TakeUpMembers() {
  const v1::Home& home = job_.ledger().header().home();
  try {
    if (home.node() == environment_->node() && !job_.ledger().present().empty()) OpenGate(home);
  } catch (const Fault& fault) {
    Log("{}", fault.what());
  }
  job_.Reopen(Now() + std::max<Instant::duration>(kRecovery, port_ ? SilenceOf(home) : kRecovery));
  std::vector<MemberId> before;
  for (const Member* member : job_.ledger().present()) before.push_back(member->id);
  for (const MemberId id : before) {
    const Member& member = job_.ledger().members().at(id);
    if (member.arrival.nonce() == 0 || (member.arrival.relayed() && !port_)) {
      job_.Lose(Now(), id, effects_);
    } else if (member.arrival.birth() != 0) {
      LookFor(member);
    } else {
      Expect(id, member.arrival.relayed() ? SilenceOf(port_->home()) : kTimeToReturn);
    }
  }
}

// Watches the process of a member from before a restart, or buries the member if that has ended.
void HostedJob::LookFor(const Member& member) try {
  auto process =
      WatchProcess(static_cast<pid_t>(member.arrival.pid()), std::make_shared<MemberId>(member.id));
  Attendee& attendee = attendees_[member.id];
  if (process == nullptr || process->birth() != member.arrival.birth()) return Bury(member.id);
  attendee.process = std::move(process);
  attendee.due_back.reset();
} catch (const Fault& fault) {
  if (!attendees_.contains(member.id)) Log("{}", fault.what());
  Expect(member.id, kTimeToLookAgain);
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
  CheckUnderstood(join);
  // A reader of version 0 would not see the damage in the status.
  const bool may_read_damaged = join.has_inspect() && join.protocol() > 0 && !key_.name.empty();
  if (journal_.damage()) {
    may_read_damaged ? inspectors_.Add(link) : ReportDamage(join);
    return may_read_damaged;
  }
  const bool launches = join.has_launch() && !join.returning();
  if (const std::string& damage = job_.ledger().header().damage();
      !damage.empty() && !may_read_damaged && !launches) {
    throw Fault(v1::CODE_STORAGE, "{}", damage);
  }
  if (foreign_ && !join.has_inspect()) {
    if (!launches) {
      throw Fault(v1::CODE_NO_JOB,
                  "job \"{}\" was launched on another node, or before a reboot, and has not ended; "
                  "join it there, or launch it again",
                  key_.name);
    }
    foreign_ = false;
    TakeUpMembers();
  }
  std::optional<std::string> notice = "";
  if (launches && !job_.Knows(join)) {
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
  AdmitMember(link, request, *notice);
  return true;
}

void HostedJob::AdmitMember(Link& link, v1::Request& request, const std::string& notice) {
  const v1::Join& join = request.join();
  v1::Arrival arrival;
  const auto watched = std::make_shared<MemberId>();
  // A forked child keeps the socket open, so the process is watched too. That of a member that
  // returns is watched already, or else must not be the reason to turn it away.
  std::unique_ptr<ProcessWatch> process;
  try {
    if (!link.relayed()) process = WatchProcess(link.peer().pid, watched);
  } catch (const Fault&) {
    if (!join.returning()) throw;
  }
  arrival.set_pid(link.peer().pid);
  arrival.set_birth(process ? process->birth() : 0);
  arrival.set_relayed(link.relayed());
  const bool known = job_.Knows(join) || join.returning();
  v1::Welcome welcome = job_.Admit(Now(), join, arrival, effects_);
  if (join.launch().spans_nodes()) *welcome.mutable_home() = job_.ledger().header().home();
  *watched = link.member = welcome.ticket().member();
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
  attendee.notice = notice;
  if (process) attendee.process = std::move(process);

  if (join.returning()) {
    effects_.send.push_back({.to = link.member});
  } else {
    if (request.wait_case() == v1::Request::WAIT_NOT_SET) request.set_sync(true);
    quota_.Describe(job_.pressure());
    job_.Apply(Now(), link.member, request, effects_);
  }
}

// Tells whoever would change a damaged job: by throwing, or by the journal's failure. Only a launch
// gets the job going again, and it too is refused, so that no run ends well without a word.
void HostedJob::ReportDamage(const v1::Join& join) {
  if (key_.name.empty()) return;
  const Damage damage = *journal_.damage();
  const bool launches = join.has_launch() && !join.returning();
  if (launches && !damage.resumable) return journal_.SetAside();
  const std::string message =
      fmt::format("{}; `lull results` prints what is intact, and a new launch {}",
                  damage.fault.what(), damage.resumable ? "resumes from that" : "sets it aside");
  if (launches) {
    journal_.AcceptDamage();
    job_.Reopen(Now());
    while (!job_.ledger().present().empty()) {
      job_.Lose(Now(), job_.ledger().present().front()->id, effects_);
    }
    job_.NoteDamage(Now(), message, effects_);
  }
  throw Fault(v1::CODE_STORAGE, "{}", message);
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
      journal_.TakeHistory(!join.launch().only_submits(), quota_.max_memory());
  if (!history) return std::nullopt;
  uint64_t id = key_.id;
  while (id == 0) Checked(getrandom(&id, sizeof id, 0), "draw a job id");
  v1::Header header;
  header.set_id(id);
  header.set_name(key_.name);
  header.set_node(environment_->node());
  header.set_ranks(std::max(join.launch().size(), 1U));
  if (join.launch().spans_nodes() && !port_) OpenGate({});
  if (port_) *header.mutable_home() = port_->home();
  std::string notice = job_.Launch(Now(), header, *history, effects_);
  journal_.NoteLaunch();
  Log("job {:016x} of user {} starts with {} ranks", job_.ledger().header().id(), key_.user,
      header.ranks());
  return join.launch().only_submits() ? "" : notice;
}

// `member` may be filled in later, but before the next event.
std::unique_ptr<ProcessWatch> HostedJob::WatchProcess(pid_t pid,
                                                      const std::shared_ptr<MemberId>& member) {
  return environment_->WatchProcess(pid, [this, member] {
    Handle([&] {
      if (Link* link = attendees_.at(*member).link) link->Drain();
      if (attendees_.contains(*member)) Bury(*member);
    });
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
  if (!reopened_) return Account();
  Handle([&] {
    if (link.member != 0) Bury(link.member);
  });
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
