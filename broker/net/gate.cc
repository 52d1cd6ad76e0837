#include "net/gate.h"

#include "net/tcp.h"
#include "wire/node_identity.h"
#include "wire/text.h"

namespace lull {
namespace {

// Beyond the first, each new caller displaces the oldest that has not shown that it knows the job.
constexpr size_t kUsualCallers = 128;
constexpr size_t kMostCallers = 2048;

v1::Home Completed(v1::Home home, const Options& options) {
  if (!home.secret().empty()) return home;
  home.set_secret(NewSecret());
  home.set_host(Printable(HostName()));
  home.set_node(NodeIdentity());
  home.set_timeout_seconds(options.host_timeout_seconds);
  return home;
}

}  // namespace

Gate::Gate(Facilities& facilities, v1::Home home,
           std::function<void(std::unique_ptr<Trunk>)> on_trunk)
    : facilities_(facilities),
      home_(Completed(std::move(home), facilities.options)),
      credentials_(home_.secret()),
      on_trunk_(std::move(on_trunk)),
      alarm_(facilities.reactor, [this] { DropLateCallers(); }),
      acceptor_(facilities.reactor, ListenAt(home_, facilities.options),
                [this](Fd connection) { Answer(std::move(connection)); }) {}

void Gate::Answer(Fd connection) {
  if (callers_.size() >= kUsualCallers) {
    const auto stranger = std::ranges::find_if(
        callers_, [](const Caller& caller) { return !caller.trunk->greeted(); });
    if (stranger != callers_.end()) callers_.erase(stranger);
    if (callers_.size() >= kMostCallers) callers_.pop_front();
  }
  WatchForSilence(*connection, SilenceOf(home_));
  Tls tls = credentials_.ToAnswer(*connection);
  Trunk::Owner& owner = *this;
  callers_.push_back(
      {std::make_unique<Trunk>(facilities_, std::move(tls), std::move(connection), owner),
       Now() + kTimeToConnect});
  alarm_.RingBy(callers_.front().deadline);
}

void Gate::DropLateCallers() {
  while (!callers_.empty() && callers_.front().deadline <= Now()) callers_.pop_front();
  if (!callers_.empty()) alarm_.RingBy(callers_.front().deadline);
}

std::unique_ptr<Trunk> Gate::Take(Trunk& trunk) {
  const auto caller =
      std::ranges::find(callers_, &trunk, [](const Caller& any) { return any.trunk.get(); });
  std::unique_ptr<Trunk> owned = std::move(caller->trunk);
  callers_.erase(caller);
  return owned;
}

void Gate::OnOpen(Trunk& trunk) {
  std::unique_ptr<Trunk> owned = Take(trunk);
  if (facilities_.quota.HasTrunkToSpare()) on_trunk_(std::move(owned));
}

}  // namespace lull
