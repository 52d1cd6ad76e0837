// A daemon's trunk to a job's home. It calls all of the home's addresses at once, and keeps the
// first that proves to be right.
#pragma once

#include <map>

#include "net/trunk.h"

namespace lull {

class Uplink final : private Trunk::Owner {
 public:
  // Both handlers are called from the reactor and may destroy the uplink; `on_loss` must. Its fault
  // names the addresses, if none was reached. Throws a Fault if `home` is malformed.
  Uplink(Facilities& facilities, v1::Home home, std::function<void(v1::Frame&)> on_frame,
         std::function<void(const Fault&)> on_loss);
  ~Uplink();

  // Frames wait until it is open.
  void Send(const v1::Frame& frame);

  bool open() const { return trunk_ != nullptr; }
  const v1::Home& home() const { return home_; }

 private:
  struct Attempt {
    std::unique_ptr<Trunk> trunk;
    std::string outcome = "no answer";
  };

  void GiveUp();
  void OnOpen(Trunk& trunk) override;
  void OnFrame(v1::Frame& frame) override;
  void OnBreak(Trunk& trunk, const std::string& why) override;
  bool AnyAttemptLeft() const;

  Quota& quota_;
  const v1::Home home_;
  Credentials credentials_;
  std::function<void(v1::Frame&)> on_frame_;
  std::function<void(const Fault&)> on_loss_;
  std::map<std::string, Attempt> attempts_;  // by address
  std::optional<Alarm> deadline_;
  std::vector<v1::Frame> unsent_;
  std::unique_ptr<Trunk> trunk_;
};

}  // namespace lull
