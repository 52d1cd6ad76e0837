#include "cli/admin.h"

#include <grpcpp/channel.h>

#include "locate.h"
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
  Reply reply;
  Fd socket = Dial(broker, start);
  if (!socket) return reply;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kPatience);
  v1::Broker::Stub stub(ChannelOver(std::move(socket)));
  if (const grpc::Status status = (stub.*method)(&context, request, &reply); !status.ok()) {
    throw Fault(v1::CODE_NO_BROKER, "the broker at {} does not answer: {}",
                Printable(broker.socket()), Printable(status.error_message()));
  }
  return reply;
}

}  // namespace

v1::StatusReply FetchStatus(std::optional<std::string> job) {
  const v1::Address broker = job ? LocateBrokerOf(*job, /*create=*/false) : LocateBroker();
  v1::StatusRequest request;
  request.set_job(job.value_or(""));
  v1::StatusReply status = Call(broker, /*start=*/false, &v1::Broker::Stub::Status, request);
  if (job && status.jobs().empty()) {
    throw Fault(v1::CODE_NO_JOB, "no job named \"{}\" is running", *job);
  }
  return status;
}

v1::ListReply FetchJobs() {
  return Call(LocateBroker(), /*start=*/true, &v1::Broker::Stub::List, v1::ListRequest());
}

void RemoveJob(std::string job) {
  const v1::Address broker = LocateBrokerOf(job, /*create=*/false);
  v1::RemoveRequest request;
  request.set_job(job);
  const v1::Reply reply = Call(broker, /*start=*/true, &v1::Broker::Stub::Remove, request);
  if (reply.code() != v1::CODE_OK) throw Fault(reply.code(), "{}", reply.message());
}

}  // namespace lull::cli
