#include "cli/status_feed.h"

#include <absl/cleanup/cleanup.h>
#include <grpcpp/channel.h>
#include <sys/eventfd.h>

#include "cli/admin.h"
#include "cli/inspector.h"
#include "environment.h"
#include "lull/v1/broker.grpc.pb.h"

namespace lull::cli {
namespace {

constexpr std::chrono::milliseconds kBetweenAttempts{200};

}  // namespace

StatusFeed::StatusFeed(std::optional<NamedJob> job)
    : job_(std::move(job)),
      patience_(ReconnectPatience()),
      news_(Checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")),
      thread_([this] { Run(); }) {}

StatusFeed::~StatusFeed() {
  {
    const std::lock_guard lock(mutex_);
    quit_ = true;
    if (call_ != nullptr) call_->TryCancel();
  }
  thread_.join();
}

void StatusFeed::Run() {
  const v1::Address broker = job_ ? job_->broker : LocateBroker();
  for (std::optional<Clock::time_point> lost_at;;) {
    try {
      FollowOnce(broker);
      lost_at = Clock::now();
    } catch (const Fault& fault) {
      if (fault.code() != v1::CODE_NO_BROKER || !lost_at || Clock::now() - *lost_at > patience_) {
        const std::lock_guard lock(mutex_);
        ended_by_ = fault;
        quit_ = true;
        eventfd_write(*news_, 1);
      }
    }
    if (quit_) return;
    std::this_thread::sleep_for(kBetweenAttempts);
  }
}

void StatusFeed::FollowOnce(const v1::Address& broker) {
  std::optional<Inspector> inspector;
  v1::StatusRequest request;
  if (job_) {
    inspector.emplace(*job_, [this] { return quit_.load(); });
    request.set_job(job_->name);
  }
  v1::Broker::Stub stub(ChannelOver(Dial(broker, /*start=*/true)));
  grpc::ClientContext call;
  {
    const std::lock_guard lock(mutex_);
    if (quit_) return;
    call_ = &call;
  }
  const absl::Cleanup forget = [this] {
    const std::lock_guard lock(mutex_);
    call_ = nullptr;
  };
  const auto stream = stub.Follow(&call, request);
  bool any = false;
  // A job that vanishes has lost its inspector too, and a new one will say why.
  for (v1::StatusReply status; stream->Read(&status) && !(job_ && status.jobs().empty());
       any = true) {
    const std::lock_guard lock(mutex_);
    latest_ = std::move(status);
    received_ = Clock::now();
    eventfd_write(*news_, 1);
  }
  call.TryCancel();
  if (const grpc::Status end = stream->Finish(); !any) {
    throw CallFailure(broker, end);
  }
}

std::optional<v1::StatusReply> StatusFeed::Latest() {
  eventfd_t ignored = 0;
  eventfd_read(*news_, &ignored);
  const std::lock_guard lock(mutex_);
  if (ended_by_) throw Fault(*ended_by_);
  if (!latest_) return std::nullopt;
  v1::StatusReply status = *latest_;
  const double passed = std::chrono::duration<double>(Clock::now() - received_).count();
  for (v1::JobStatus& job : *status.mutable_jobs()) {
    job.set_age_seconds(job.age_seconds() + passed);
    for (v1::MemberStatus& member : *job.mutable_members()) {
      member.set_for_seconds(member.for_seconds() + passed);
    }
  }
  return status;
}

}  // namespace lull::cli
