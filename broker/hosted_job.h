// A job in the daemon: its core, with the clock, the members' links and their processes around it.
#pragma once

#include <absl/container/node_hash_map.h>

#include "core/job.h"
#include "link.h"
#include "lull/v1/status.pb.h"
#include "reactor.h"

namespace lull {

class HostedJob {
 public:
  // `on_empty` is called when the last member has gone, and may destroy the job.
  HostedJob(Reactor& reactor, uid_t owner, Job::Settings settings, std::function<void()> on_empty);

  // Makes the link a member and carries out the rest of its request. Throws a Fault if it cannot
  // join.
  void Admit(Link& link, v1::Request& request);
  void Apply(const Link& link, v1::Request& request);
  // The link is closed, and must not be used again.
  void Lose(Link& link);

  v1::JobStatus Status() const;
  uid_t owner() const { return owner_; }
  const Job& core() const { return job_; }
  bool empty() const { return attendees_.empty(); }

 private:
  struct Attendee {
    Link* link = nullptr;
    std::optional<Watch> process;
    std::optional<v1::Welcome> welcome;  // goes with the first reply
  };

  // A link that has joined nothing, but waits to be told something.
  struct Observer {
    v1::Join wish;
    bool told = false;  // since its member's last request
  };

  void Observe(Link& link, const v1::Join& wish);
  void TellObservers();
  void Bury(MemberId member);
  void Forget(MemberId member);
  void CarryOut();

  Reactor& reactor_;
  uid_t owner_;
  Instant created_;
  Job job_;
  Effects effects_;
  absl::node_hash_map<MemberId, Attendee> attendees_;
  absl::flat_hash_map<Link*, Observer> observers_;
  Alarm deadline_;
  std::function<void()> on_empty_;
};

}  // namespace lull
