// Sorts new connections by their first byte: gRPC, a request for a lane, or a drop-in's board.
#pragma once

#include <list>

#include "lanes.h"
#include "peers.h"
#include "rpc/server.h"

namespace lull {

class Door {
 public:
  Door(Reactor& reactor, Peers& peers, rpc::Server& server, Lanes& lanes, Broker& broker)
      : reactor_(reactor), peers_(peers), server_(server), lanes_(lanes), broker_(broker) {}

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
  Broker& broker_;
  Silent silent_;
};

}  // namespace lull
