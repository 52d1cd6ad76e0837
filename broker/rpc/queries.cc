// The calls that are answered at once: status and health.
#include "rpc/context.h"

namespace lull::rpc {
namespace {

template <class Request, class Reply>
class Query {
 public:
  using Responder = grpc::ServerAsyncResponseWriter<Reply>;
  using Expect = std::function<void(grpc::ServerContext*, Request*, Responder*, void* tag)>;
  using Answer = std::function<grpc::Status(const grpc::ServerContext&, const Request&, Reply&)>;

  Query(Expect expect, Answer answer) : expect_(std::move(expect)), answer_(std::move(answer)) {
    expect_(&call_, &request_, &responder_, &on_started_);
  }

 private:
  void OnStarted(bool ok) {
    if (!ok) return delete this;
    new Query(expect_, answer_);
    Reply reply;
    const grpc::Status status = answer_(call_, request_, reply);
    responder_.Finish(reply, status, &on_finished_);
  }

  Expect expect_;
  Answer answer_;
  grpc::ServerContext call_;
  Request request_;
  Responder responder_{&call_};
  Completion on_started_ = [this](bool ok) { OnStarted(ok); };
  Completion on_finished_ = [this](bool) { delete this; };
};

}  // namespace

void ServeStatus(Context& context) {
  new Query<v1::StatusRequest, v1::StatusReply>(
      [&context](auto* call, auto* request, auto* responder, void* tag) {
        context.service.RequestStatus(call, request, responder, context.queue.get(),
                                      context.queue.get(), tag);
      },
      [&context](const auto& call, const auto& request, auto& reply) {
        reply = context.broker.Status(context.peers.Identify(call.peer()).uid, request);
        return grpc::Status::OK;
      });
}

// gRPC's built-in health service is synchronous, and its threads nearly double the idle wake-ups.
void ServeHealth(Context& context) {
  using grpc::health::v1::HealthCheckResponse;
  new Query<grpc::health::v1::HealthCheckRequest, HealthCheckResponse>(
      [&context](auto* call, auto* request, auto* responder, void* tag) {
        context.health.RequestCheck(call, request, responder, context.queue.get(),
                                    context.queue.get(), tag);
      },
      [](const auto& /*call*/, const auto& request, auto& reply) {
        if (!request.service().empty() && request.service() != v1::Broker::service_full_name()) {
          return grpc::Status(grpc::NOT_FOUND, "no such service");
        }
        reply.set_status(HealthCheckResponse::SERVING);
        return grpc::Status::OK;
      });
}

}  // namespace lull::rpc
