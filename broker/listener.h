// The daemon's listening socket: systemd's, or one that it binds and removes itself.
#pragma once

#include <functional>
#include <optional>

#include "acceptor.h"
#include "options.h"

namespace lull {

class Listener {
 public:
  // Replaces a stale socket. Throws a Fault if another daemon, or another kind of file, is there.
  explicit Listener(const Options& options);
  ~Listener();

  // As Acceptor.
  void Serve(Reactor& reactor, std::function<void(Fd)> handler);
  // Refuses further connections, or leaves them to systemd for the next daemon.
  void Close();

  bool activated() const { return path_.empty(); }

 private:
  std::string path_;
  Fd lock_;
  Fd socket_;
  std::optional<Acceptor> acceptor_;
};

}  // namespace lull
