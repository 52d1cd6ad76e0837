// The calls that are answered at once: status, list, remove and health.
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

// A call of the Broker service, whose answer depends on the caller.
template <class Request, class Reply, class Method, class Answer>
void Serve(Context& context, Method method, Answer answer) {
  new Query<Request, Reply>(
      [&context, method](auto* call, auto* request, auto* responder, void* tag) {
        (context.service.*method)(call, request, responder, context.queue.get(),
                                  context.queue.get(), tag);
      },
      [&context, answer](const auto& call, const auto& request, auto& reply) {
        reply = answer(context.peers.Identify(call.peer()).uid, request);
        return grpc::Status::OK;
      });
}

}  // namespace

void ServeQueries(Context& context) {
  using Service = v1::Broker::AsyncService;
  Broker& broker = context.broker;
  Serve<v1::StatusRequest, v1::StatusReply>(context, &Service::RequestStatus,
                                            std::bind_front(&Broker::Status, &broker));
  Serve<v1::RemoveRequest, v1::Reply>(context, &Service::RequestRemove,
                                      std::bind_front(&Broker::Remove, &broker));
  Serve<v1::ListRequest, v1::ListReply>(
      context, &Service::RequestList,
      [&broker](uid_t caller, const auto&) { return broker.List(caller); });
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
