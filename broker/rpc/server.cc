#include "rpc/server.h"

#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include "rpc/context.h"
#include "wire/channel_settings.h"
#include "wire/rules.h"

namespace lull::rpc {

Server::Server(Broker& broker, Peers& peers, Lanes& lanes, const Options& options)
    : context_(new Context{broker, peers, lanes}) {
  grpc::ServerBuilder builder;
  for (const auto& [name, value] : kChannelSettings) builder.AddChannelArgument(name, value);
  builder.SetMaxReceiveMessageSize(static_cast<int>(MaxMessageSize(options.job.max_task_size)));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 256);
  builder.RegisterService(&context_->service);
  builder.RegisterService(&context_->health);
  context_->queue = builder.AddCompletionQueue();
  server_ = builder.BuildAndStart();
  ServeAttach(*context_);
  ServeExchange(*context_);
  ServeFollow(*context_);
  ServeQueries(*context_);
  ServeHealth(*context_);
}

Server::~Server() = default;

void Server::Adopt(Fd connection) {
  grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
}

void Server::Run(Reactor& reactor) noexcept {
  void* tag = nullptr;
  bool ok = false;
  const auto complete = [&] {
    const std::lock_guard held(reactor.mutex());
    CallCopy(*static_cast<Completion*>(tag), ok);
    reactor.FinishRound();
  };
  grpc::CompletionQueue& queue = *context_->queue;
  while (queue.Next(&tag, &ok) && tag != &stop_) complete();
  // A cancelled call may still start an operation, and gRPC aborts if the queue is shut by then.
  const auto soon = [] { return std::chrono::system_clock::now() + std::chrono::milliseconds(10); };
  while (queue.AsyncNext(&tag, &ok, soon()) == grpc::CompletionQueue::GOT_EVENT) complete();
  queue.Shutdown();
  while (queue.Next(&tag, &ok)) continue;
}

void Server::Stop() {
  server_->Shutdown(std::chrono::system_clock::now());
  stop_.Set(context_->queue.get(), std::chrono::system_clock::now(), &stop_);
}

}  // namespace lull::rpc
