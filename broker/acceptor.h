// Takes the connections that come to a listening socket.
#pragma once

#include "reactor.h"

namespace lull {

class Acceptor {
 public:
  // Passes each connection, set not to block, to `handler`. A Fault from it drops the connection.
  Acceptor(Reactor& reactor, Fd listening, std::function<void(Fd)> handler);

 private:
  void Accept();

  std::function<void(Fd)> handler_;
  Fd spare_;  // given up to turn a connection away when no descriptor is left
  Watch watch_;
};

}  // namespace lull
