// The status as a stream, which is silent while nothing changes.
#include "rpc/context.h"
#include "wire/protocol.h"

namespace lull::rpc {
namespace {

using namespace std::chrono_literals;

constexpr auto kLeastGap = 250ms;
// A look right after a finish would always catch its worker between two tasks.
constexpr auto kSettling = 20ms;
// Ranks under the drop-in tell nobody when they begin to wait, so only looking shows it.
constexpr auto kBetweenLooks = 1s;

// What does not change by the mere passing of time.
std::string Substance(v1::StatusReply status) {
  status.clear_daemon();
  for (v1::JobStatus& job : *status.mutable_jobs()) {
    job.clear_age_seconds();
    job.mutable_total()->clear_per_second();
    for (v1::QueueStatus& queue : *job.mutable_queues()) queue.clear_per_second();
    for (v1::MemberStatus& member : *job.mutable_members()) member.clear_for_seconds();
  }
  return status.SerializeAsString();
}

bool Differs(const v1::StatusReply& before, const v1::StatusReply& now) {
  const auto began_anew = [](const v1::MemberStatus& old, const v1::MemberStatus& fresh) {
    return fresh.for_seconds() < old.for_seconds();
  };
  const auto goes_on = [&](const v1::JobStatus& old, const v1::JobStatus& fresh) {
    return std::ranges::equal(old.members(), fresh.members(), std::not_fn(began_anew));
  };
  return !before.has_daemon() || Substance(before) != Substance(now) ||
         !std::ranges::equal(before.jobs(), now.jobs(), goes_on);
}

class Follow final : public Broker::Follower {
 public:
  explicit Follow(Context& context) : context_(context) {
    call_.AsyncNotifyWhenDone(&on_done_);
    context.service.RequestFollow(&call_, &request_, &writer_, context.queue.get(),
                                  context.queue.get(), &on_started_);
  }

 private:
  void OnStarted(bool ok) {
    if (!ok) return delete this;  // gRPC never says "done" of a call that never started
    new Follow(context_);
    caller_ = context_.peers.Identify(call_.peer()).uid;
    try {
      CheckUnderstood(request_);
      alarm_.emplace(context_.broker.reactor(), [this] { Look(); });
      context_.broker.AddFollower(caller_, *this);
      following_ = true;
    } catch (const Fault& fault) {
      const bool too_new = fault.code() == v1::CODE_UNSUPPORTED;
      return writer_.Finish(
          {too_new ? grpc::UNIMPLEMENTED : grpc::RESOURCE_EXHAUSTED, fault.what()}, &on_written_);
    }
    busy_ = false;
    done_ ? Continue() : Look();
  }

  void OnChange() override {
    if (!std::exchange(stale_, true) && !busy_)
      alarm_->RingBy(std::max(last_look_ + kLeastGap, Now() + kSettling));
  }

  void Look() {
    if (std::exchange(busy_, true)) return;
    stale_ = false;
    last_look_ = Now();
    context_.broker.Status(caller_, request_, [this](v1::StatusReply status) {
      if (done_ || !Differs(sent_, status)) return Idle();
      sent_ = std::move(status);
      writer_.Write(sent_, &on_written_);
    });
  }

  void Idle() {
    busy_ = false;
    Continue();
  }

  void Continue() {
    if (busy_) return;
    if (done_) {
      // Later, since the broker may be going through its followers or jobs.
      alarm_.reset();
      busy_ = true;
      return context_.broker.reactor().AfterRound([this] {
        if (following_) context_.broker.RemoveFollower(*this);
        delete this;
      });
    }
    const auto must_look = [](const v1::JobStatus& job) {
      return job.has_program() || job.home_silent();
    };
    if (!following_) return;
    if (stale_) return alarm_->RingBy(last_look_ + kLeastGap);
    if (std::ranges::any_of(sent_.jobs(), must_look)) alarm_->RingBy(last_look_ + kBetweenLooks);
  }

  Context& context_;
  grpc::ServerContext call_;
  v1::StatusRequest request_;
  grpc::ServerAsyncWriter<v1::StatusReply> writer_{&call_};
  uid_t caller_ = 0;
  v1::StatusReply sent_;
  Instant last_look_;
  std::optional<Alarm> alarm_;
  bool following_ = false;
  bool stale_ = false;
  bool busy_ = true;  // with starting, a survey or a write
  bool done_ = false;
  Completion on_started_ = [this](bool ok) { OnStarted(ok); };
  Completion on_written_ = [this](bool) { Idle(); };
  Completion on_done_ = [this](bool) {
    done_ = true;
    Continue();
  };
};

}  // namespace

void ServeFollow(Context& context) { new Follow(context); }

}  // namespace lull::rpc
