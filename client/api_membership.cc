// The C API: joining and leaving.
#include "boundary.h"
#include "locate.h"
#include "wire/node_identity.h"

namespace lull {
namespace {

lull_client* Launch(const char* job, int ranks, bool spans_nodes) {
  v1::Join join;
  join.mutable_launch()->set_size(ranks);
  join.mutable_launch()->set_spans_nodes(spans_nodes);
  if (job != nullptr) join.set_job(job);
  const v1::Address broker =
      job != nullptr ? LocateBrokerOf(*join.mutable_job(), /*create=*/true) : LocateBroker();
  return new lull_client(broker, join);
}

// The way from this rank to a launch.
struct Route {
  explicit Route(const lull_invitation& invitation) {
    v1::Invitation message;
    message.ParseFromArray(invitation.bytes, static_cast<int>(invitation.size));
    job = message.job();
    join.set_job(message.name());
    join.set_launcher(message.launcher());
    spans_nodes = message.has_home();
    broker = spans_nodes ? BrokerFor(message.name()) : message.broker();
    if (spans_nodes &&
        (message.home().node() != NodeIdentity() || broker.socket() != message.broker().socket())) {
      *join.mutable_home() = message.home();
    }
  }

  uint64_t job;
  bool spans_nodes;
  v1::Address broker;
  v1::Join join;
};

// True once the launch's ranks have all gone, and false if the broker went first.
bool Outlast(const Route& route, void (*progress)()) {
  using namespace std::chrono_literals;
  // On the home of a job that spans nodes, nobody else may be left to start a private broker again.
  Fd socket = Dial(route.broker, /*start=*/route.spans_nodes);
  if (!socket) return true;
  Stream stream(std::move(socket));
  v1::Request request;
  *request.mutable_join() = route.join;
  request.mutable_join()->set_outlast(route.job);
  stream.Send(request.SerializeAsString());
  for (auto nap = 1000us; !stream.AwaitReadable(Clock::now() + nap);
       nap = std::min(nap + nap / 8, 2'000'000us)) {
    progress();
  }
  v1::Reply reply;
  return stream.Receive(reply);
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
  return Making(client, nullptr, [&] { return lull::Launch(job, 1, /*spans_nodes=*/false); });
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
    v1::Join join = self.session().NewJoin();
    *join.mutable_clone()->mutable_of() = self.session().welcome().ticket();
    join.mutable_clone()->set_number(++*self.clones);
    *clone = new lull_client(self.session().broker(), join);
    (*clone)->clones = self.clones;
    (*clone)->hooks.on_error = self.hooks.on_error;
  });
}

uint64_t lull_bridge_node(void) { return lull::NodeIdentity(); }

lull_code lull_bridge_launch(const char* job, int ranks, int spans_nodes,
                             lull_invitation* invitation, lull_client** client) {
  return Making(client, nullptr, [&] {
    std::unique_ptr<lull_client> launcher(lull::Launch(job, ranks, spans_nodes != 0));
    v1::Invitation message;
    const v1::Welcome& welcome = launcher->session().welcome();
    message.set_job(welcome.ticket().job());
    message.set_launcher(welcome.ticket().member());
    message.set_name(launcher->session().NewJoin().job());
    if (welcome.has_home()) *message.mutable_home() = welcome.home();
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
    lull::Route route(*invitation);
    route.join.mutable_rank()->set_job(route.job);
    route.join.mutable_rank()->set_rank(rank);
    return new lull_client(route.broker, route.join);
  });
}

lull_code lull_bridge_leave(lull_client* client) {
  if (lull::IsForkedChild()) return LULL_OK;
  const bool knew = client->knows_of_end;
  const lull_code code = With(client, [](lull_client& self) { self.Leave(); });
  if (code != LULL_OK && !knew) lull::FailAtExit(code, lull_error());
  return code;
}

void lull_bridge_outlast(const lull_invitation* invitation, void (*progress)(void)) {
  lull::Guarded(nullptr, [&] {
    constexpr int kMostRestarts = 100;
    const lull::Route route(*invitation);
    for (int restarts = 0; restarts < kMostRestarts && !lull::Outlast(route, progress);) ++restarts;
  });
}

lull_code lull_detach(lull_client* client) {
  if (lull::IsForkedChild()) return LULL_OK;  // the membership is the parent's
  const std::unique_ptr<lull_client> owned(client);
  const lull_code code = With(client, [](lull_client& self) { self.Leave(); });
  if (owned && owned->hooks.on_detach != nullptr) owned->hooks.on_detach(client);
  return code;
}

void lull_release(lull_client* client) {
  if (client == nullptr) return;
  lull_bridge_leave(client);
  lull_return_errors(client);  // it has been reported
  lull_detach(client);
}
