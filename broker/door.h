// Sorts new connections by their first byte: gRPC, or a request for a lane.
#pragma once

#include <list>

#include "lanes.h"
#include "peers.h"
#include "rpc/server.h"

namespace lull {

class Door {
 public:
  Door(Reactor& reactor, Peers& peers, rpc::Server& server, Lanes& lanes)
      : reactor_(reactor), peers_(peers), server_(server), lanes_(lanes) {}

  // Throws a Fault if the connection's user has too many.
  void Admit(Fd connection);
  void Close() { silent_.clear(); }

 private:
  using Silent = std::list<std::optional<Watch>>;

  void Sort(Silent::iterator entry);

  Reactor& reactor_;
  Peers& peers_;
  rpc::Server& server_;
  Lanes& lanes_;
  Silent silent_;
};

}  // namespace lull
