// The node's jobs, and who may reach which. Needs the reactor's lock held.
#pragma once

#include <map>
#include <memory>

#include "hosted_job.h"
#include "options.h"

namespace lull {

class Broker {
 public:
  // Takes up the unnamed jobs that the last daemon left. A named one is loaded when it is asked
  // for.
  Broker(Reactor& reactor, const Options& options);

  // Carries out a request, whose payloads may be moved out. Any reply goes to the link, now or
  // later.
  void Receive(Link& link, v1::Request& request);
  // The link is closed, and will not be used again.
  void Lose(Link& link);

  v1::StatusReply Status(uid_t caller, const v1::StatusRequest& request) const;
  v1::ListReply List(uid_t caller) const;
  v1::Reply Remove(uid_t caller, const v1::RemoveRequest& request);

  // Stores everything and ignores all that follows, so that the next daemon finds the members
  // alive.
  void Suspend();

  // True if exiting would lose nothing.
  bool idle() const { return jobs_.empty(); }
  // `handler` is called whenever the broker has become idle.
  void OnIdle(std::function<void()> handler) { on_idle_ = std::move(handler); }

 private:
  void Join(Link& link, v1::Request& request);
  HostedJob& Host(const JobKey& key);
  void Retire(const JobKey& key, HostedJob::Applicants applicants);
  Quota& QuotaOf(uid_t user) { return quotas_.try_emplace(user, options_).first->second; }
  // Brings the user's quota up to date with their shelved jobs, and returns how many jobs they
  // have.
  uint64_t TakeStock(uid_t user);

  Reactor& reactor_;
  const Options& options_;
  const Shelf shelf_;
  const Instant started_ = Now();
  std::map<uid_t, Quota> quotas_;
  std::map<JobKey, std::unique_ptr<HostedJob>> jobs_;
  bool suspended_ = false;
  std::function<void()> on_idle_ = [] {};
};

}  // namespace lull
