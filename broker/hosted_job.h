// A job in the daemon: its core, with the clock, the journal, the members' links and their
// processes around it. It exists from when somebody asks for the job until nobody is left in it.
#pragma once

#include <absl/container/node_hash_map.h>

#include <list>

#include "core/job.h"
#include "inspectors.h"
#include "journal/shelf.h"
#include "observers.h"
#include "span/far_members.h"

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
  HostedJob(Facilities& facilities, const Shelf& shelf, JobKey key,
            std::function<void(Applicants)> on_gone);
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
  bool running() const { return !attendees_.empty(); }
  // Empty while it is being loaded or closed.
  std::optional<v1::JobStatus> Status() const;

 private:
  struct Attendee {
    Link* link = nullptr;  // null while it is away
    std::optional<Watch> process;
    std::optional<Instant> due_back;     // if it is away, and we cannot see its process
    std::optional<v1::Welcome> welcome;  // goes with the first reply
    std::optional<uint64_t> paced_at;    // the journal's mark at its last pace
    std::string notice;                  // so does this
  };

  void OnJournalProgress();
  void Reopen();
  void TakeUpMembers();
  void AdmitApplicants();
  bool Admit(Link& link, v1::Request& request);
  std::optional<std::string> Launch(const v1::Join& join);
  void WatchProcess(MemberId member, Fd process);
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
  void Leave();

  Facilities& facilities_;
  const Shelf& shelf_;
  const JobKey key_;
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
  std::optional<FarMembers> far_members_;       // while the job spans nodes
  Alarm deadline_;
  Alarm roll_call_;
  Journal journal_;  // last, since its thread uses the core
};

}  // namespace lull
