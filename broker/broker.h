// The node's jobs, and who may reach which. Needs the reactor's lock held.
#pragma once

#include <map>
#include <memory>

#include "hosted_job.h"
#include "options.h"

namespace lull {

class Broker {
 public:
  Broker(Reactor& reactor, const Options& options) : reactor_(reactor), options_(options) {}

  // Carries out a request, whose payloads may be moved out. Any reply goes to the link, now or
  // later.
  void Receive(Link& link, v1::Request& request);
  // The link is closed, and will not be used again.
  void Lose(Link& link);

  v1::StatusReply Status(uid_t caller, const v1::StatusRequest& request) const;

  // True if exiting would lose nothing.
  bool idle() const { return jobs_.empty(); }
  // `handler` is called whenever the broker has become idle.
  void OnIdle(std::function<void()> handler) { on_idle_ = std::move(handler); }

 private:
  HostedJob& JobFor(uid_t user, const v1::Join& join);
  HostedJob& Launch(uid_t user, const v1::Join::Launch& launch);
  HostedJob* FindNamed(uid_t user, const std::string& name) const;
  void Retire(uint64_t id);

  Reactor& reactor_;
  const Options& options_;
  const Instant started_ = Instant::clock::now();
  std::map<uint64_t, std::unique_ptr<HostedJob>> jobs_;
  std::function<void()> on_idle_ = [] {};
};

}  // namespace lull
