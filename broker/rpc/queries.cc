// The calls that only ask, or change no running job: status, list, remove and health.
#include "rpc/context.h"
#include "wire/protocol.h"

namespace lull::rpc {
namespace {

using grpc::health::v1::HealthCheckResponse;

grpc::Status StatusOf(const google::protobuf::Message& /*reply*/) { return grpc::Status::OK; }

grpc::Status StatusOf(const HealthCheckResponse& reply) {
  return reply.status() == HealthCheckResponse::SERVING
             ? grpc::Status::OK
             : grpc::Status(grpc::NOT_FOUND, "no such service");
}

template <class Request, class Reply>
class Query {
 public:
  using Responder = grpc::ServerAsyncResponseWriter<Reply>;
  using Expect = std::function<void(grpc::ServerContext*, Request*, Responder*, void* tag)>;
  // Must be called once, now or later.
  using Finish = std::function<void(const Reply&)>;
  using Answer = std::function<void(const grpc::ServerContext&, const Request&, Finish)>;

  Query(Expect expect, Answer answer) : expect_(std::move(expect)), answer_(std::move(answer)) {
    expect_(&call_, &request_, &responder_, &on_started_);
  }

 private:
  void OnStarted(bool ok) {
    if (!ok) return delete this;
    new Query(expect_, answer_);
    try {
      CheckUnderstood(request_);
    } catch (const Fault& fault) {
      return responder_.FinishWithError({grpc::UNIMPLEMENTED, fault.what()}, &on_finished_);
    }
    answer_(call_, request_, [this](const Reply& reply) {
      responder_.Finish(reply, StatusOf(reply), &on_finished_);
    });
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
      [&context, answer](const auto& call, const auto& request, auto finish) {
        answer(context.peers.Identify(call.peer()).uid, request, std::move(finish));
      });
}

}  // namespace

void ServeQueries(Context& context) {
  using Service = v1::Broker::AsyncService;
  Broker& broker = context.broker;
  Serve<v1::StatusRequest, v1::StatusReply>(context, &Service::RequestStatus,
                                            std::bind_front(&Broker::Status, &broker));
  Serve<v1::RemoveRequest, v1::Reply>(
      context, &Service::RequestRemove,
      [&broker](uid_t caller, const auto& request, const auto& finish) {
        finish(broker.Remove(caller, request));
      });
  Serve<v1::ListRequest, v1::ListReply>(
      context, &Service::RequestList,
      [&broker](uid_t caller, const auto& /*request*/, const auto& finish) {
        finish(broker.List(caller));
      });
}

// gRPC's built-in health service is synchronous, and its threads nearly double the idle wake-ups.
void ServeHealth(Context& context) {
  new Query<grpc::health::v1::HealthCheckRequest, HealthCheckResponse>(
      [&context](auto* call, auto* request, auto* responder, void* tag) {
        context.health.RequestCheck(call, request, responder, context.queue.get(),
                                    context.queue.get(), tag);
      },
      [](const auto& /*call*/, const auto& request, const auto& finish) {
        HealthCheckResponse reply;
        if (request.service().empty() || request.service() == v1::Broker::service_full_name()) {
          reply.set_status(HealthCheckResponse::SERVING);
        }
        finish(reply);
      });
}

}  // namespace lull::rpc
