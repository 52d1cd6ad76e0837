#include "hosted_job.h"

#include <sys/syscall.h>

#include "core/report.h"
#include "wire/rules.h"

namespace lull {
namespace {

Instant Now() { return Instant::clock::now(); }

}  // namespace

HostedJob::HostedJob(Reactor& reactor, uid_t owner, Job::Settings settings,
                     std::function<void()> on_empty)
    : reactor_(reactor),
      owner_(owner),
      created_(Now()),
      job_(std::move(settings)),
      deadline_(reactor,
                [this] {
                  job_.Expire(Now(), effects_);
                  CarryOut();
                }),
      on_empty_(std::move(on_empty)) {}

void HostedJob::Admit(Link& link, v1::Request& request) {
  if (request.join().has_outlast() || request.join().has_watch())
    return Observe(link, request.join());
  const v1::Welcome welcome = job_.Admit(Now(), request.join(), link.peer().pid, effects_);
  const MemberId member = welcome.ticket().member();
  link.job_ = this;
  link.member_ = member;
  Attendee& attendee = attendees_[member];
  attendee.link = &link;
  attendee.welcome = welcome;
  // A forked child keeps the socket open, so the process is watched too. One in a pid namespace
  // that we cannot see has only its socket.
  if (Fd process{static_cast<int>(syscall(SYS_pidfd_open, link.peer().pid, 0))}) {
    attendee.process.emplace(reactor_, std::move(process), [this, member] { Bury(member); });
  }
  if (request.wait_case() == v1::Request::WAIT_NOT_SET) request.set_sync(true);
  Apply(link, request);
}

void HostedJob::Observe(Link& link, const v1::Join& wish) {
  if (wish.has_watch()) {
    CheckName("queue", wish.watch().queue());
    link.Send({});
  }
  link.job_ = this;
  observers_[&link].wish = wish;
  TellObservers();
}

void HostedJob::TellObservers() {
  absl::erase_if(observers_, [this](auto& entry) {
    auto& [link, observer] = entry;
    const v1::Join& wish = observer.wish;
    v1::Reply reply;
    reply.set_last(wish.has_watch() ? !attendees_.contains(wish.watch().member().member())
                                    : job_.ledger().ranks_present() == 0);
    if (reply.last()) link->job_ = nullptr;
    if (reply.last() || (wish.has_watch() && !observer.told && job_.IsReady(wish.watch()))) {
      observer.told = true;
      link->Send(reply);
    }
    return reply.last();
  });
}

void HostedJob::Apply(const Link& link, v1::Request& request) {
  for (auto& [watcher, observer] : observers_) {
    if (observer.wish.watch().member().member() == link.member_) observer.told = false;
  }
  job_.Apply(Now(), link.member_, request, effects_);
  CarryOut();
}

void HostedJob::Lose(Link& link) {
  if (observers_.erase(&link) != 0) {
    link.job_ = nullptr;
    return;
  }
  Forget(link.member_);
  job_.Lose(Now(), link.member_, effects_);
  CarryOut();
}

void HostedJob::Bury(MemberId member) {
  Link& link = *attendees_.at(member).link;
  Lose(link);
  link.Send(Fault(v1::CODE_DIED, "the process that joined the job has ended").AsLastReply());
}

void HostedJob::Forget(MemberId member) {
  attendees_.at(member).link->job_ = nullptr;
  attendees_.erase(member);
}

void HostedJob::CarryOut() {
  effects_.store.clear();
  for (Delivery& delivery : effects_.send) {
    const auto found = attendees_.find(delivery.to);
    if (found == attendees_.end()) continue;
    Attendee& attendee = found->second;
    Link& link = *attendee.link;
    if (attendee.welcome) {
      *delivery.reply.mutable_welcome() = *std::exchange(attendee.welcome, std::nullopt);
    }
    if (delivery.reply.last()) Forget(delivery.to);
    link.Send(std::move(delivery.reply));
  }
  effects_.send.clear();
  if (const auto deadline = job_.deadline()) deadline_.RingBy(*deadline);
  if (!observers_.empty()) TellObservers();
  if (empty()) {
    const auto on_empty = on_empty_;
    on_empty();
  }
}

v1::JobStatus HostedJob::Status() const {
  v1::JobStatus status = Report(job_, Now());
  status.set_uid(owner_);
  status.set_age_seconds(SecondsBetween(created_, Now()));
  return status;
}

}  // namespace lull
