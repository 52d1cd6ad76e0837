// The C API: joining and leaving.
#include "boundary.h"
#include "environment.h"
#include "locate.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull {
namespace {

lull_client* Launch(const char* job, int ranks) {
  v1::Join join;
  join.mutable_launch()->set_size(ranks);
  if (job != nullptr) join.set_job(job);
  const v1::Address broker =
      job != nullptr ? LocateBrokerOf(*join.mutable_job(), /*create=*/true) : LocateBroker();
  return new lull_client(broker, join);
}

v1::Invitation Read(const lull_invitation& invitation) {
  v1::Invitation message;
  message.ParseFromArray(invitation.bytes, static_cast<int>(invitation.size));
  return message;
}

// Runs `make`, and leaves null in `*client` if it fails.
template <class Make>
lull_code Making(lull_client** client, const lull_hooks* hooks, Make make) {
  return Guarded(hooks, [&] {
    *Given(client, "client") = nullptr;
    *client = make();
  });
}

}  // namespace
}  // namespace lull

using lull::Fault;
using lull::Given;
using lull::Making;
using lull::With;
namespace v1 = lull::v1;

lull_code lull_create(const char* job, lull_client** client) {
  return Making(client, nullptr, [&] { return lull::Launch(job, 1); });
}

lull_code lull_connect(const char* job, lull_client** client) {
  return Making(client, nullptr, [&] {
    v1::Join join;
    join.set_job(Given(job, "job"));
    join.set_guest(true);
    const v1::Address broker = lull::LocateBrokerOf(*join.mutable_job(), /*create=*/false);
    return new lull_client(broker, join);
  });
}

lull_code lull_clone(lull_client* client, lull_client** clone) {
  return With(client, [&](lull_client& self) {
    *Given(clone, "clone") = nullptr;
    v1::Join join;
    *join.mutable_clone()->mutable_of() = self.session().welcome().ticket();
    join.set_job(self.session().job());
    join.mutable_clone()->set_number(++*self.clones);
    *clone = new lull_client(self.session().broker(), join);
    (*clone)->clones = self.clones;
    (*clone)->hooks.on_error = self.hooks.on_error;
  });
}

lull_code lull_bridge_launch(const char* job, int ranks, lull_invitation* invitation,
                             lull_client** client) {
  return Making(client, nullptr, [&] {
    std::unique_ptr<lull_client> launcher(lull::Launch(job, ranks));
    v1::Invitation message;
    message.set_job(launcher->session().welcome().ticket().job());
    message.set_name(launcher->session().job());
    message.set_host(lull::Printable(lull::HostName()));
    *message.mutable_broker() = launcher->session().broker();
    if (!message.SerializeToArray(invitation->bytes, sizeof invitation->bytes)) {
      throw Fault(v1::CODE_INVALID, "the path of the broker's state folder is too long");
    }
    invitation->size = message.GetCachedSize();
    return launcher.release();
  });
}

lull_code lull_bridge_join(const lull_invitation* invitation, int rank, lull_client** client) {
  return Making(client, nullptr, [&] {
    const v1::Invitation message = lull::Read(*invitation);
    if (const std::string host = lull::Printable(lull::HostName()); host != message.host()) {
      throw Fault(v1::CODE_UNSUPPORTED,
                  "rank {} is on {} and rank 0 on {}, but a job cannot span nodes; attach one "
                  "communicator for each node (MPI_Comm_split_type with MPI_COMM_TYPE_SHARED)",
                  rank, host, message.host());
    }
    v1::Join join;
    join.mutable_rank()->set_job(message.job());
    join.mutable_rank()->set_rank(rank);
    join.set_job(message.name());
    return new lull_client(message.broker(), join);
  });
}

lull_code lull_bridge_leave(lull_client* client) {
  return With(client, [](lull_client& self) { self.session().Leave(); });
}

void lull_bridge_outlast(const lull_invitation* invitation, void (*progress)(void)) {
  lull::Guarded(nullptr, [&] {
    using namespace std::chrono_literals;
    const v1::Invitation message = lull::Read(*invitation);
    lull::Fd socket = lull::Dial(message.broker(), /*start=*/false);
    if (!socket) return;
    lull::Stream stream(std::move(socket));
    v1::Request request;
    request.mutable_join()->set_outlast(message.job());
    request.mutable_join()->set_job(message.name());
    stream.Send(request.SerializeAsString());
    for (auto nap = 1000us; !stream.AwaitReadable(nap);
         nap = std::min(nap + nap / 8, 2'000'000us)) {
      progress();
    }
  });
}

lull_code lull_detach(lull_client* client) {
  if (lull::IsForkedChild()) return LULL_OK;  // the membership is the parent's
  const std::unique_ptr<lull_client> owned(client);
  const lull_code code = lull_bridge_leave(client);
  if (owned && owned->hooks.on_detach != nullptr) owned->hooks.on_detach(client);
  return code;
}
