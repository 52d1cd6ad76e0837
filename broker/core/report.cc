#include "core/report.h"

namespace lull {
namespace {

constexpr int kEndedQueuesShown = 10;

void Count(const Queue& queue, Instant now, v1::QueueStatus& sum) {
  sum.set_waiting(sum.waiting() + queue.waiting);
  sum.set_running(sum.running() + queue.running);
  sum.set_done(sum.done() + queue.outcomes[v1::OUTCOME_DONE]);
  sum.set_failed(sum.failed() + queue.outcomes[v1::OUTCOME_FAILED]);
  sum.set_cancelled(sum.cancelled() + queue.outcomes[v1::OUTCOME_CANCELLED]);
  sum.set_retried(sum.retried() + queue.retried);
  sum.set_per_second(sum.per_second() + queue.rate.PerSecond(now));
}

v1::QueueStatus Report(const Queue& queue, Instant now) {
  v1::QueueStatus status;
  status.set_name(queue.name);
  status.set_state(queue.stopped     ? v1::QueueStatus::STOPPED
                   : queue.finished  ? v1::QueueStatus::FINISHED
                   : queue.keep_open ? v1::QueueStatus::KEPT_OPEN
                                     : v1::QueueStatus::OPEN);
  Count(queue, now, status);
  for (const auto& failure : queue.latest_failures) *status.add_latest_failures() = failure;
  return status;
}

v1::MemberStatus::Activity ActivityOf(const Member& member) {
  if (member.presence == Member::kLeft) return v1::MemberStatus::LEFT;
  if (member.presence == Member::kDied) return v1::MemberStatus::DIED;
  if (member.wait.kind == Wait::kTake) return v1::MemberStatus::TAKING;
  if (member.wait.kind == Wait::kCollect) return v1::MemberStatus::COLLECTING;
  if (member.wait.kind == Wait::kCall) return v1::MemberStatus::CALLING;
  if (member.wait.kind == Wait::kRoom) return v1::MemberStatus::PACED;
  return member.held > 0 ? v1::MemberStatus::WORKING : v1::MemberStatus::ELSEWHERE;
}

v1::MemberStatus Report(const Member& member, Instant now) {
  v1::MemberStatus status;
  status.set_name(member.Name());
  if (!member.guest()) status.set_rank(static_cast<int32_t>(RankOf(member.seat_id)));
  status.set_host(member.arrival.host());
  status.set_pid(member.arrival.pid());
  status.set_activity(ActivityOf(member));
  if (member.wait.kind != Wait::kNone || member.held > 0) {
    for (const Queue* queue : member.wait.queues) status.add_queues(queue->name);
  }
  status.set_for_seconds(SecondsBetween(member.since, now));
  status.set_held(member.held);
  status.set_ended(member.ended);
  return status;
}

bool EndedWell(const Queue& queue) {
  return queue.Ended() && queue.outcomes[v1::OUTCOME_FAILED] == 0;
}

}  // namespace

v1::JobStatus Report(const Job& job, Instant now) {
  const Ledger& ledger = job.ledger();
  v1::JobStatus status;
  status.set_id(fmt::format("{:016x}", ledger.header().id()));
  status.set_name(job.name());
  status.set_home(ledger.header().home().host());
  status.set_memory_bytes(ledger.bytes());
  status.set_damage(ledger.header().damage());

  const v1::Header::Retired& retired = ledger.header().retired();
  Queue all_retired;
  std::ranges::copy(retired.outcomes(), all_retired.outcomes.begin());
  all_retired.retried = retired.retried();
  Count(all_retired, now, *status.mutable_total());
  status.set_queues_omitted(std::min<uint64_t>(retired.queues(), INT32_MAX));

  auto surplus = std::ranges::count_if(ledger.queues(), EndedWell) - kEndedQueuesShown;
  for (const Queue& queue : ledger.queues()) {
    Count(queue, now, *status.mutable_total());
    if (!queue.lost_submitter.empty()) status.set_lost_submitter(queue.lost_submitter);
    if (EndedWell(queue) && surplus-- > 0) {
      status.set_queues_omitted(status.queues_omitted() + 1);
    } else {
      *status.add_queues() = Report(queue, now);
    }
  }

  std::vector<const Member*> members;
  for (const auto& [id, member] : ledger.members()) members.push_back(&member);
  std::ranges::stable_sort(members, {}, [](const Member* member) {
    return std::pair(member->guest(), RankOf(member->seat_id));
  });
  for (const Member* member : members) {
    v1::MemberStatus& reported = *status.add_members() = Report(*member, now);
    if (job.IsAway(member->id)) reported.set_activity(v1::MemberStatus::AWAY);
  }
  return status;
}

void PresumeDead(const Ledger& ledger, v1::JobStatus& status) {
  for (v1::MemberStatus& member : *status.mutable_members()) {
    if (member.activity() != v1::MemberStatus::LEFT) member.set_activity(v1::MemberStatus::DIED);
  }
  for (const Queue& queue : ledger.queues()) {
    for (const auto& [seat, account] : queue.accounts) {
      const Member* submitter = account.seat->member;
      if (submitter != nullptr && account.NeedsSubmitter())
        status.set_lost_submitter(submitter->Name());
    }
  }
}

}  // namespace lull
