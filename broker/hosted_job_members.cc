// How the members of a hosted job join, return and die.
#include <sys/random.h>

#include "hosted_job.h"
#include "log.h"
#include "process.h"

namespace lull {
namespace {

// For a member whose process we cannot see, and that has not returned from a restart.
constexpr std::chrono::seconds kRollCall{10};

}  // namespace

void HostedJob::Reopen() {
  reopened_ = true;
  job_.Reopen(Now());
  std::vector<MemberId> dead;
  for (const Member* member : job_.ledger().present()) {
    const v1::Arrival& arrival = member->arrival;
    const auto pid = static_cast<pid_t>(arrival.pid());
    // Opened first, so that the birth is that of the process that we then watch.
    Fd process = OpenProcess(pid);
    if (arrival.nonce() == 0 ||
        (arrival.birth() != 0 && (!process || BirthOf(pid) != arrival.birth()))) {
      dead.push_back(member->id);
    } else if (attendees_[member->id]; arrival.birth() != 0) {
      WatchProcess(member->id, std::move(process));
    } else {
      roll_call_.RingWithin(kRollCall);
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
  std::optional<std::string> notice = "";
  if (join.has_launch() && !join.returning() && !job_.Expects(join)) {
    notice = Launch(join);
    if (!notice) return false;
  } else if (job_.ledger().header().id() == 0) {
    throw NoSuchJob(key_);
  }
  if (join.has_outlast() || join.has_watch()) {
    observers_.Add(link, join);
    return true;
  }

  v1::Arrival arrival;
  Fd process = OpenProcess(link.peer().pid);
  arrival.set_pid(link.peer().pid);
  arrival.set_birth(process ? BirthOf(link.peer().pid) : 0);
  const v1::Welcome welcome = job_.Admit(Now(), join, arrival, effects_);
  link.member = welcome.ticket().member();
  Attendee& attendee = attendees_[link.member];
  if (attendee.link != nullptr) {
    attendee.link->Tell(Fault(v1::CODE_INVALID, "the member has joined again").AsLastReply());
  }
  attendee.link = &link;
  attendee.welcome = welcome;
  attendee.notice = *notice;
  // A forked child keeps the socket open, so the process is watched too.
  if (process) WatchProcess(link.member, std::move(process));

  if (join.returning()) {
    effects_.send.push_back({.to = link.member});
  } else {
    if (request.wait_case() == v1::Request::WAIT_NOT_SET) request.set_sync(true);
    quota_.Describe(job_.pressure());
    job_.Apply(Now(), link.member, request, effects_);
  }
  return true;
}

// Returns what to tell the user, or nothing if the job's history is still being read.
std::optional<std::string> HostedJob::Launch(const v1::Join& join) {
  if (job_.ledger().owners_present() > 0) {
    throw Fault(v1::CODE_BUSY, "job \"{}\" is in use; wait for it to end, or choose another name",
                key_.name);
  }
  const std::optional<Rows> history = journal_.TakeHistory(quota_.max_memory());
  if (!history) return std::nullopt;
  uint64_t id = key_.id;
  while (id == 0) Checked(getrandom(&id, sizeof id, 0), "draw a job id");
  v1::Header header;
  header.set_id(id);
  header.set_name(key_.name);
  header.set_ranks(std::max(join.launch().size(), 1U));
  std::string notice = job_.Launch(Now(), header, *history, effects_);
  journal_.NoteLaunch();
  Log("job {:016x} of user {} starts with {} ranks", job_.ledger().header().id(), key_.user,
      header.ranks());
  return notice;
}

void HostedJob::WatchProcess(MemberId member, Fd process) {
  attendees_[member].process.emplace(reactor_, std::move(process), [this, member] {
    if (Link* link = attendees_.at(member).link) link->Drain();
    if (attendees_.contains(member)) Bury(member);
    CarryOut();
  });
}

void HostedJob::Lose(Link& link) {
  link.job = nullptr;
  observers_.Remove(link);
  std::erase_if(applicants_, [&](const Applicant& applicant) { return applicant.link == &link; });
  if (link.member != 0) {
    attendees_.at(link.member).link = nullptr;
    Bury(link.member);
  }
  reopened_ ? CarryOut() : Account();
}

void HostedJob::Bury(MemberId member) {
  if (Link* link = attendees_.at(member).link) {
    link->Tell(Fault(v1::CODE_DIED, "the process that joined the job has ended").AsLastReply());
  }
  attendees_.erase(member);
  job_.Lose(Now(), member, effects_);
}

void HostedJob::BuryUnseen() {
  std::vector<MemberId> unseen;
  for (const auto& [member, attendee] : attendees_) {
    if (attendee.link == nullptr && !attendee.process) unseen.push_back(member);
  }
  for (const MemberId member : unseen) Bury(member);
  CarryOut();
}

Fault NoSuchJob(const JobKey& job) {
  if (job.name.empty()) return {v1::CODE_NO_JOB, "you have no job {:016x} at this broker", job.id};
  return {v1::CODE_NO_JOB, "you have no job named \"{}\"; `lull jobs` lists yours", job.name};
}

}  // namespace lull
