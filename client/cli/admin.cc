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

}  // namespace

std::optional<v1::StatusReply> FetchStatus(const v1::StatusRequest& request) {
  const v1::Address broker = LocateBroker();
  Fd socket = Dial(broker, /*start=*/false);
  if (!socket) return std::nullopt;
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + kPatience);
  v1::StatusReply reply;
  const grpc::Status status =
      v1::Broker::NewStub(ChannelOver(std::move(socket)))->Status(&context, request, &reply);
  if (!status.ok()) {
    throw Fault(v1::CODE_NO_BROKER, "the broker at {} does not answer: {}",
                Printable(broker.socket()), Printable(status.error_message()));
  }
  return reply;
}

}  // namespace lull::cli
