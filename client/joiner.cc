#include "joiner.h"

#include "locate.h"
#include "wire/fault.h"
#include "wire/protocol.h"
#include "wire/text.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

// For the job's home, at a first join. It gives a home that is restarting the time to do so.
constexpr std::chrono::seconds kBriefPatience{3};

std::string AsRequest(const v1::Join& join) {
  v1::Request request;
  GuardLaunch(*request.mutable_join() = join);
  return request.SerializeAsString();
}

}  // namespace

Joiner::Joiner(Transport& transport, const v1::Join& join)
    : transport_(transport),
      join_(join),
      request_(AsRequest(join)),
      broker_was_there_(join.returning() || join.has_clone() ||
                        (join.has_rank() && !join.has_home())),
      started_(transport.Now()),
      lost_at_(started_),
      next_attempt_(started_) {}

Clock::duration Joiner::Pause() const {
  return std::clamp<Clock::duration>((transport_.Now() - started_) / 4, 2ms, 500ms);
}

std::unique_ptr<Connection> Joiner::Continue(Deadline deadline, const Connection* earlier,
                                             v1::Reply& reply) {
  const auto note_life = [&] {
    if (earlier != nullptr && !earlier->hung_up()) lost_at_ = asked_at_ = transport_.Now();
  };
  for (;;) {
    if (connection_ == nullptr) {
      transport_.SleepUntil(std::min(next_attempt_, deadline));
      if (next_attempt_ > deadline) return nullptr;
      note_life();
      Connect(deadline);
      continue;
    }
    const Deadline until = std::min(deadline, asked_at_ + transport_.patience());
    const bool answered = connection_->AwaitSent(until) && connection_->AwaitReadable(until);
    note_life();
    if (answered) {
      reply.Clear();
      const std::optional<std::string> trouble = Judge(connection_->Receive(reply), reply);
      if (!trouble) return std::move(connection_);
      connection_.reset();
      TryLater(*trouble, /*home_is_away=*/reply.code() == v1::CODE_NO_BROKER);
    } else if (until == deadline) {
      return nullptr;
    } else if (transport_.Now() >= asked_at_ + transport_.patience()) {
      throw Fault(v1::CODE_NO_BROKER, "the broker at {} has not answered in {} s",
                  Printable(transport_.broker().socket()), SecondsOf(transport_.patience()));
    }
  }
}

void Joiner::Connect(Deadline deadline) {
  ++attempts_;
  try {
    connection_ = transport_.Connect(deadline);
  } catch (const Fault& fault) {
    if (!broker_was_there_ && attempts_ == 1) throw;
    broker_was_there_ = true;
    return TryLater(fault.what(), /*home_is_away=*/false);
  }
  connection_->Send(request_);
  asked_at_ = transport_.Now();
}

std::optional<std::string> Joiner::Judge(bool received, const v1::Reply& reply) const {
  if (!received) return "what listens there does not answer as a broker";
  if (reply.code() == v1::CODE_NO_BROKER && join_.has_home()) return reply.message();
  // Another node may be having a look at the journal.
  if (reply.code() == v1::CODE_BUSY && join_.returning()) return reply.message();
  if (reply.code() != v1::CODE_OK && !IsRefusalOfVersion0(reply)) {
    throw Fault(reply.code(), "{}", reply.message());
  }
  if (reply.welcome().protocol() >= kProtocol) return std::nullopt;
  throw Fault(v1::CODE_UNSUPPORTED,
              "the broker at {}{} is older than this client, which is Lull {}; upgrade and restart "
              "it, or start a lulld of this version and name it in LULL_SOCKET",
              Printable(transport_.broker().socket()),
              join_.has_home() ? ", or that of the job's home," : "", LULL_VERSION);
}

void Joiner::TryLater(const std::string& trouble, bool home_is_away) {
  const Clock::duration waited = transport_.Now() - lost_at_;
  if (home_is_away && !join_.returning() && waited > kBriefPatience) {
    throw Fault(v1::CODE_NO_BROKER,
                "{}; if a firewall is between the nodes, give lulld the --ports or --interface "
                "that it lets through",
                trouble);
  }
  if (!broker_was_there_ && !home_is_away && attempts_ >= kAttemptsToConnect) {
    throw Fault(v1::CODE_NO_BROKER, "cannot join at {}: {}",
                Printable(transport_.broker().socket()), trouble);
  }
  if (waited > transport_.patience()) {
    throw Fault(v1::CODE_NO_BROKER, "lost the broker, and none came back in {} s: {}",
                SecondsOf(transport_.patience()), trouble);
  }
  next_attempt_ = transport_.Now() + Pause();
}

}  // namespace lull
