// The node's jobs, and who may reach which. Needs the reactor's lock held.
#pragma once

#include <map>
#include <memory>

#include "drop_in/drop_in_job.h"
#include "hosted_job.h"
#include "journal/shelf.h"
#include "span/relay.h"

namespace lull {

class Broker {
 public:
  class Follower {
   public:
    // A job that it may see has changed. It must not call back into the broker.
    virtual void OnChange() = 0;

   protected:
    ~Follower() = default;
  };

  // Takes up the unfinished jobs that the last daemon left. Others are loaded when asked for.
  Broker(Reactor& reactor, const Options& options);

  // Carries out a request, whose payloads may be moved out. Any reply goes to the link, now or
  // later.
  void Receive(Link& link, v1::Request& request);
  // The link is closed, and will not be used again.
  void Lose(Link& link);

  // For a connection that has sent a BoardHello. Throws a Fault if it is turned away.
  void Register(Fd connection);

  // `on_done` is called once, perhaps later, and no later than Suspend.
  void Status(uid_t caller, const v1::StatusRequest& request,
              std::function<void(v1::StatusReply)> on_done);
  // Throws a Fault if the caller has too many connections.
  void AddFollower(uid_t caller, Follower& follower);
  void RemoveFollower(Follower& follower);
  v1::ListReply List(uid_t caller) const;
  v1::Reply Remove(uid_t caller, const v1::RemoveRequest& request);

  // Stores everything and ignores all that follows, so that the next daemon finds the members
  // alive.
  void Suspend();

  // True if exiting would lose nothing.
  bool idle() const {
    return jobs_.empty() && relays_.empty() && drop_ins_.empty() && followers_.empty();
  }
  // `handler` is called whenever the broker has become idle.
  void OnIdle(std::function<void()> handler) { on_idle_ = std::move(handler); }

  Reactor& reactor() const { return reactor_; }

 private:
  struct Tenant {
    Tenant(Broker& broker, uid_t user);

    Quota quota;
    Facilities facilities;
  };

  void Join(Link& link, v1::Request& request);
  Relay* FindRelay(const JobKey& key, const v1::Join& join);
  void NoteDeparture();
  void NoteChange(uid_t user);
  HostedJob& Host(const JobKey& key);
  void Retire(const JobKey& key, HostedJob::Applicants applicants);
  Facilities& FacilitiesOf(uid_t user) {
    return tenants_.try_emplace(user, *this, user).first->second.facilities;
  }
  Quota& QuotaOf(uid_t user) { return FacilitiesOf(user).quota; }
  // Brings the user's quota up to date with their shelved jobs, and returns how many jobs they
  // have.
  uint64_t TakeStock(uid_t user);

  Reactor& reactor_;
  const Options& options_;
  const Shelf shelf_;
  const Instant started_ = Now();
  std::map<Follower*, uid_t> followers_;
  std::map<uid_t, Tenant> tenants_;
  std::map<JobKey, std::unique_ptr<HostedJob>> jobs_;
  std::map<std::pair<uid_t, std::string>, Relay> relays_;  // by user and secret
  std::map<std::pair<uid_t, ino_t>, DropInJob> drop_ins_;  // by user and board
  bool suspended_ = false;
  std::function<void()> on_idle_ = [] {};
};

}  // namespace lull
