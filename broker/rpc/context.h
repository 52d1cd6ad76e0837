// What every RPC in progress shares.
#pragma once

#include <functional>

#include "broker.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "lanes.h"
#include "lull/v1/broker.grpc.pb.h"
#include "peers.h"

namespace lull::rpc {

// A tag on the completion queue is a pointer to one of these. It runs with the reactor's lock held.
using Completion = std::function<void(bool ok)>;

struct Context {
  Broker& broker;
  Peers& peers;
  Lanes& lanes;
  v1::Broker::AsyncService service;
  grpc::health::v1::Health::AsyncService health;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
};

// Each keeps one call of its kind expected. A call owns itself until its last tag has come back.
void ServeAttach(Context& context);
void ServeExchange(Context& context);
void ServeFollow(Context& context);
void ServeQueries(Context& context);
void ServeHealth(Context& context);

}  // namespace lull::rpc
