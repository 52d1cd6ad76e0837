// A job on a node that is not its home. The relay passes its members' messages on, and tells of
// their deaths. It keeps nothing: if it or its trunk is lost, they send again what was unconfirmed.
#pragma once

#include <absl/container/node_hash_map.h>

#include "link.h"
#include "net/uplink.h"
#include "survey.h"

namespace lull {

class Relay final : public Link::Owner {
 public:
  // `on_gone` must destroy the relay. Throws a Fault if `first` has a malformed home.
  Relay(Facilities& facilities, const v1::Join& first, std::function<void()> on_gone);
  // Tells nobody: the members that are left will return to the next daemon.
  ~Relay();

  void Receive(Link& link, v1::Request& request) override;
  void Lose(Link& link) override;

  void AddTo(const std::shared_ptr<Survey>& survey);
  const std::string& name() const { return name_; }

 private:
  struct Channel {
    Link* link = nullptr;
    std::optional<Watch> process;
  };

  void Open(Link& link);
  void OnFrame(v1::Frame& frame);
  void OnLoss(const Fault& fault);
  // May destroy the relay.
  void Close(uint32_t channel);

  Facilities& facilities_;
  const std::string name_;
  uint64_t id_ = 0;
  std::function<void()> on_gone_;
  absl::node_hash_map<uint32_t, Channel> channels_;
  uint32_t last_channel_ = 0;
  Inquiries inquiries_;
  Uplink uplink_;
};

}  // namespace lull
