// How long a hosted job waits for members that are out of reach, and keeps its port open for them.
#include "hosted_job.h"
#include "net/tcp.h"

namespace lull {
namespace {

// A worker that was given up goes on trying for about so many times the silence that broke its
// link.
constexpr int kSilencesForLatecomers = 4;

}  // namespace

void HostedJob::Mislay(Link& link) {
  Unlink(link);
  Handle([&] {
    if (link.member == 0) return;
    job_.Interrupt(Now(), link.member, effects_);
    Expect(link.member, SilenceOf(port_->home()));
  });
}

void HostedJob::Expect(MemberId member, Instant::duration within) {
  roll_call_->RingBy(*(attendees_[member].due_back = Now() + within));
}

void HostedJob::CallRoll() {
  std::vector<MemberId> overdue;
  for (const auto& [member, attendee] : attendees_) {
    if (!attendee.due_back) continue;
    *attendee.due_back <= Now() ? overdue.push_back(member)
                                : roll_call_->RingBy(*attendee.due_back);
  }
  std::ranges::sort(overdue);
  for (const MemberId member : overdue) {
    if (const Member& absent = job_.ledger().members().at(member); absent.arrival.birth() != 0) {
      LookFor(absent);
      continue;
    }
    attendees_.erase(member);
    job_.GiveUp(Now(), member, effects_);
    if (port_) latecomers_until_ = Now() + kSilencesForLatecomers * SilenceOf(port_->home());
  }
  if (Now() < latecomers_until_) roll_call_->RingBy(latecomers_until_);
  AdmitApplicants();
  if (port_ && !NeedsGate()) CloseGate();
}

void HostedJob::OpenGate(const v1::Home& home) {
  port_ = environment_->OpenPort(home, *this);
  environment_->NoteSpanning(true);
}

// If the job has ended well without them, they should hear that, and not fail the whole launch.
bool HostedJob::AwaitsLatecomers() const {
  bool any = false;
  if (remove_ || Now() >= latecomers_until_) return any;
  for (const auto& [id, member] : job_.ledger().members()) {
    if (member.presence == Member::kDied && !member.may_return) return false;
    any |= member.may_return;
  }
  return any;
}

bool HostedJob::NeedsGate() const {
  return job_.ledger().owners_present() > 0 || inspectors_.AnyRelayed() || AwaitsLatecomers() ||
         std::ranges::any_of(attendees_, [](const auto& entry) {
           const Attendee& attendee = entry.second;
           return attendee.link != nullptr ? attendee.link->relayed()
                                           : attendee.due_back.has_value();
         });
}

void HostedJob::CloseGate() {
  if (port_) port_->Dismiss(NoSuchJob(key_));
  port_.reset();
  environment_->NoteSpanning(false);
}

}  // namespace lull
