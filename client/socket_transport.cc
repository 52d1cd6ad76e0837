#include "socket_transport.h"

#include "environment.h"
#include "locate.h"
#include "socket_connection.h"
#include "wire/fault.h"

namespace lull {
namespace {

bool LanesAllowed() {
  const std::string transport = Environment("LULL_TRANSPORT", "lane");
  if (transport != "lane" && transport != "grpc") {
    throw Fault(v1::CODE_INVALID, "LULL_TRANSPORT must be \"lane\" or \"grpc\"");
  }
  return transport == "lane";
}

}  // namespace

SocketTransport::SocketTransport(v1::Address broker)
    : broker_(std::move(broker)),
      patience_(InSeconds(ReconnectPatience().count())),
      lanes_allowed_(LanesAllowed()) {}

std::unique_ptr<Connection> SocketTransport::Connect(Deadline deadline) {
  return std::make_unique<SocketConnection>(Dial(broker_, /*start=*/true, deadline), keeper_,
                                            lanes_allowed_ ? &broker_ : nullptr);
}

}  // namespace lull
