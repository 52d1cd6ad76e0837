// A job in the daemon: its core, with the clock, the journal, the members' links and their
// processes around it. It exists from when somebody asks for the job until nobody is left in it.
#pragma once

#include <absl/container/node_hash_map.h>

#include <list>

#include "core/job.h"
#include "inspectors.h"
#include "job_key.h"
#include "observers.h"
#include "quota.h"

namespace lull {

Fault NoSuchJob(const JobKey& job);

class HostedJob final : public Link::Owner {
 public:
  // A link that has asked to join, and must wait for the journal.
  struct Applicant {
    Link* link;
    v1::Request request;
  };
  using Applicants = std::list<Applicant>;

  // `on_gone` must destroy the job. It gets those who came too late, to ask anew.
  HostedJob(JobKey key, const JobSettings& settings, std::unique_ptr<JobEnvironment> environment,
            Quota& quota, std::function<void(Applicants)> on_gone);
  ~HostedJob();

  void Receive(Link& link, v1::Request& request) override;
  void Lose(Link& link) override;
  // The link is broken, but its member may be alive, and has a while to return.
  void Mislay(Link& link);
  // Forgets the link, and does nothing about its member.
  void Unlink(Link& link);

  // Deletes the job, or throws a Fault if it has members.
  void Remove();
  // Stores what is left and forgets the links, whose members will return to the next daemon.
  void Suspend();

  uint64_t id() const { return job_.ledger().header().id(); }
  const Job& job() const { return job_; }
  bool running() const { return !attendees_.empty(); }
  // Empty while it is being loaded or closed.
  std::optional<v1::JobStatus> Status() const;

 private:
  struct Attendee {
    Link* link = nullptr;  // null while it is away
    std::unique_ptr<ProcessWatch> process;
    std::optional<Instant> due_back;     // if it is away, and we cannot see its process
    std::optional<v1::Welcome> welcome;  // goes with the first reply
    std::optional<uint64_t> paced_at;    // the journal's mark at its last pace
    std::string notice;                  // so does this
  };

  // Runs an event, and then does what the core has asked for.
  template <class Event>
  void Handle(Event event);
  void OnJournalProgress();
  void Reopen();
  void TakeUpMembers();
  void AdmitApplicants();
  bool Admit(Link& link, v1::Request& request);
  void AdmitMember(Link& link, v1::Request& request, const std::string& notice);
  std::optional<std::string> Launch(const v1::Join& join);
  void ReportDamage(const v1::Join& join);
  std::unique_ptr<ProcessWatch> WatchProcess(pid_t pid, const std::shared_ptr<MemberId>& member);
  void LookFor(const Member& member);
  void Bury(MemberId member);
  void Expect(MemberId member, Instant::duration within);
  void CallRoll();
  void OpenGate(const v1::Home& home);
  bool AwaitsLatecomers() const;
  bool NeedsGate() const;
  void CloseGate();
  void CarryOut();
  void Deliver(Delivery& delivery);
  void Account();
  void Dismiss(const Fault& fault);
  void Abandon();
  void Leave();
  Instant Now() const { return environment_->Now(); }

  const JobKey key_;
  const std::unique_ptr<JobEnvironment> environment_;
  Quota& quota_;
  const Instant created_;
  Usage usage_;
  std::function<void(Applicants)> on_gone_;

  Job job_;
  Effects effects_;
  bool reopened_ = false;
  // Its ranks were last seen by another node, which may be restarting. Only a launch may bury them.
  bool foreign_ = false;
  Instant latecomers_until_;
  bool remove_ = false;
  Applicants applicants_;
  absl::node_hash_map<MemberId, Attendee> attendees_;
  Observers observers_;
  Inspectors inspectors_;
  std::multimap<uint64_t, Delivery> unstored_;  // each waits for the journal to reach a mark
  std::unique_ptr<Port> port_;                  // while the job spans nodes
  std::unique_ptr<Timer> deadline_;
  std::unique_ptr<Timer> roll_call_;
  Journal journal_;  // last, since its thread uses the core
};

template <class Event>
void HostedJob::Handle(Event event) {
  try {
    event();
    CarryOut();
  } catch (const std::bad_alloc&) {
    Abandon();
  }
}

}  // namespace lull
