// The daemon's listening socket: systemd's, or one that it binds and removes itself.
#pragma once

#include <functional>
#include <optional>

#include "options.h"
#include "reactor.h"

namespace lull {

class Listener {
 public:
  // Replaces a stale socket. Throws a Fault if another daemon, or another kind of file, is there.
  explicit Listener(const Options& options);
  ~Listener();

  // Passes each connection, set not to block, to `handler`. A Fault from it drops the connection.
  void Serve(Reactor& reactor, std::function<void(Fd)> handler);
  // Refuses further connections, or leaves them to systemd for the next daemon.
  void Close();

  bool activated() const { return path_.empty(); }

 private:
  void Accept(const std::function<void(Fd)>& handler);

  std::string path_;
  Fd lock_;
  Fd socket_;
  Fd spare_;  // given up to turn a connection away when no descriptor is left
  std::optional<Watch> watch_;
};

}  // namespace lull
