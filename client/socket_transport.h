// The real Transport: the broker's Unix socket, the steady clock and a keeper.
#pragma once

#include "keeper.h"
#include "transport.h"

namespace lull {

class SocketTransport final : public Transport {
 public:
  // Throws a Fault if a setting in the environment is bad.
  explicit SocketTransport(v1::Address broker);

  const v1::Address& broker() const override { return broker_; }
  Clock::duration patience() const override { return patience_; }
  Clock::time_point Now() const override { return Clock::now(); }
  void SleepUntil(Deadline deadline) override { std::this_thread::sleep_until(deadline); }
  std::unique_ptr<Connection> Connect(Deadline deadline) override;
  void Start(std::function<void()> tend) override { keeper_.Start(std::move(tend)); }
  void Stop() override { keeper_.Stop(); }
  void RemindBy(Deadline deadline) override { keeper_.RemindBy(deadline); }

 private:
  const v1::Address broker_;
  const Clock::duration patience_;
  const bool lanes_allowed_;
  Keeper keeper_;
};

}  // namespace lull
