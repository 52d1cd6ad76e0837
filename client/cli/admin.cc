#include "cli/admin.h"

#include <grpcpp/channel.h>

#include "cli/inspector.h"
#include "lull/v1/broker.grpc.pb.h"
#include "stream.h"
#include "wire/fault.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

constexpr std::chrono::seconds kPatience{10};

template <class Reply, class Request>
Reply Call(const v1::Address& broker, bool start,
           grpc::Status (v1::Broker::Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
           const Request& request) {
  for (int attempt = 1;; ++attempt) {
    Reply reply;
    Fd socket = Dial(broker, start);
    if (!socket) return reply;
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kPatience);
    v1::Broker::Stub stub(ChannelOver(std::move(socket)));
    const grpc::Status status = (stub.*method)(&context, request, &reply);
    if (status.ok()) return reply;
    const bool dropped =
        status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::CANCELLED;
    if (!dropped || attempt == kAttemptsToConnect) throw CallFailure(broker, status);
  }
}

v1::StatusReply StatusAt(const v1::Address& broker, const std::string& job) {
  v1::StatusRequest request;
  request.set_job(job);
  return Call(broker, /*start=*/false, &v1::Broker::Stub::Status, request);
}

}  // namespace

v1::StatusReply FetchStatus() {
  v1::StatusReply status = StatusAt(LocateBroker(), "");
  for (const v1::Address& broker : BrokersForFolders()) {
    v1::StatusReply more = StatusAt(broker, "");
    if (!status.has_daemon() && more.has_daemon())
      status.mutable_daemon()->Swap(more.mutable_daemon());
    status.mutable_jobs()->MergeFrom(more.jobs());
  }
  return status;
}

v1::StatusReply FetchStatus(const NamedJob& job) {
  if (v1::StatusReply running = StatusAt(job.broker, job.name); !running.jobs().empty())
    return running;
  const Inspector inspector(job);
  return StatusAt(job.broker, job.name);
}

v1::JobStatus FetchJob(const NamedJob& job) {
  const v1::StatusReply status = StatusAt(job.broker, job.name);
  if (status.jobs().empty() || status.jobs(0).home_silent()) throw LostJob(job);
  return status.jobs(0);
}

Fault CallFailure(const v1::Address& broker, const grpc::Status& status) {
  const std::string why = Printable(status.error_message());
  if (status.error_code() == grpc::RESOURCE_EXHAUSTED) return {v1::CODE_LIMIT, "{}", why};
  if (status.error_code() == grpc::UNIMPLEMENTED) return {v1::CODE_UNSUPPORTED, "{}", why};
  return {v1::CODE_NO_BROKER, "the broker at {} does not answer: {}", Printable(broker.socket()),
          why};
}

v1::ListReply FetchJobs() {
  return Call(LocateBroker(), /*start=*/true, &v1::Broker::Stub::List, v1::ListRequest());
}

void RemoveJob(const NamedJob& job) {
  v1::RemoveRequest request;
  request.set_job(job.name);
  const v1::Reply reply = Call(job.broker, /*start=*/true, &v1::Broker::Stub::Remove, request);
  if (reply.code() != v1::CODE_OK) throw Fault(reply.code(), "{}", reply.message());
}

}  // namespace lull::cli
