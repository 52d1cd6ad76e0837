// The gRPC server: one completion queue, and connections that the daemon accepts itself.
#pragma once

#include <grpcpp/alarm.h>

#include <memory>

#include "options.h"
#include "wire/fd.h"

namespace grpc {
class Server;
}

namespace lull {
class Broker;
class Lanes;
class Peers;
class Reactor;
}  // namespace lull

namespace lull::rpc {

struct Context;

class Server {
 public:
  Server(Broker& broker, Peers& peers, Lanes& lanes, const Options& options);
  ~Server();

  // Serves a connection that Peers has admitted. Needs the reactor's lock held.
  void Adopt(Fd connection);

  // Blocks on the completion queue, and handles each event under the reactor's lock, until Stop. An
  // exception leaves the state unknown, so it ends the process.
  void Run(Reactor& reactor) noexcept;
  // Cancels every call. For another thread than Run's, without the lock.
  void Stop();

 private:
  std::unique_ptr<Context> context_;
  std::unique_ptr<grpc::Server> server_;
  grpc::Alarm stop_;  // its address is the tag that ends Run
};

}  // namespace lull::rpc
