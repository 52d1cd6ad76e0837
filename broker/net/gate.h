// A job's TCP port, on its home. Only daemons that have the job's secret get past it.
#pragma once

#include <list>

#include "acceptor.h"
#include "net/trunk.h"

namespace lull {

class Gate final : private Trunk::Owner {
 public:
  // `home` is empty, or that of the gate before a restart. `on_trunk` gets each open trunk, and
  // must hand it to a new owner. Throws a Fault if there is no port or address to be had.
  Gate(Facilities& facilities, v1::Home home, std::function<void(std::unique_ptr<Trunk>)> on_trunk);

  const v1::Home& home() const { return home_; }

 private:
  struct Caller {
    std::unique_ptr<Trunk> trunk;
    Instant deadline;
  };

  void Answer(Fd connection);
  void DropLateCallers();
  std::unique_ptr<Trunk> Take(Trunk& trunk);
  void OnOpen(Trunk& trunk) override;
  void OnBreak(Trunk& trunk, const std::string& /*why*/) override { Take(trunk); }

  Facilities& facilities_;
  v1::Home home_;
  Credentials credentials_;
  std::function<void(std::unique_ptr<Trunk>)> on_trunk_;
  std::list<Caller> callers_;  // in their handshake, oldest first
  Alarm alarm_;
  Acceptor acceptor_;
};

}  // namespace lull
