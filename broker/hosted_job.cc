// A hosted job's work. hosted_job_members.cc has how members come and go.
#include "hosted_job.h"

#include "core/report.h"
#include "log.h"

namespace lull {

HostedJob::HostedJob(JobKey key, const JobSettings& settings,
                     std::unique_ptr<JobEnvironment> environment, Quota& quota,
                     std::function<void(Applicants)> on_gone)
    : key_(std::move(key)),
      environment_(std::move(environment)),
      quota_(quota),
      created_(Now()),
      on_gone_(std::move(on_gone)),
      job_(settings),
      deadline_(environment_->NewTimer([this] {
        if (!journal_.closing()) Handle([&] { job_.Expire(Now(), effects_); });
      })),
      roll_call_(environment_->NewTimer([this] {
        if (!journal_.closing()) Handle([&] { CallRoll(); });
      })),
      journal_(*environment_, job_, effects_,
               {.on_progress = [this] { OnJournalProgress(); },
                .on_failure =
                    [this](const Fault& fault) {
                      Log("{}", fault.what());
                      Dismiss(fault);
                      Leave();
                    }}) {}

HostedJob::~HostedJob() { quota_.Update(usage_, {}); }

void HostedJob::Receive(Link& link, v1::Request& request) {
  if (link.job == nullptr) {
    link.job = this;
    applicants_.push_back({&link, std::move(request)});
    reopened_ ? Handle([&] { AdmitApplicants(); }) : Account();
  } else if (link.member != 0) {
    Handle([&] {
      observers_.NoteRequestOf(link.member);
      quota_.Describe(job_.pressure());
      job_.Apply(Now(), link.member, request, effects_);
    });
  } else if (inspectors_.Has(link)) {
    Handle([&] { inspectors_.Serve(link, request, journal_); });
  } else {
    Lose(link);
    link.Tell(
        Fault(v1::CODE_INVALID, "a request came from a link that is no member").AsLastReply());
  }
}

void HostedJob::OnJournalProgress() {
  if (journal_.closed()) return Leave();
  Handle([&] {
    if (!reopened_) Reopen();
    while (!unstored_.empty() && unstored_.begin()->first <= journal_.stored()) {
      Deliver(unstored_.extract(unstored_.begin()).mapped());
    }
    AdmitApplicants();
  });
}

// Store, then answer.
void HostedJob::CarryOut() {
  if (journal_.closing()) return;
  bool awaited = false;
  for (Delivery& delivery : effects_.send) {
    uint64_t mark = delivery.after_store ? journal_.mark() : 0;
    awaited |= delivery.after_store && !delivery.patient;
    // So a submitter fills the next commit while the last one is written.
    if (const auto attendee = attendees_.find(delivery.to);
        delivery.paces && attendee != attendees_.end()) {
      mark = std::exchange(attendee->second.paced_at, mark).value_or(mark);
    }
    if (mark > journal_.stored()) {
      unstored_.emplace(mark, std::move(delivery));
    } else {
      Deliver(delivery);
    }
  }
  effects_.send.clear();
  if (observers_.size() > 0) observers_.Review(job_);
  if (const auto deadline = job_.deadline()) deadline_->RingBy(*deadline);
  journal_.Write(awaited);
  Account();
  environment_->NoteChange();
  if (port_) {
    port_->NoteChange();
    if (!NeedsGate()) roll_call_->RingBy(Now());  // not here, since a trunk may be calling us
  }
  if (attendees_.empty() && applicants_.empty() && inspectors_.size() == 0 && !AwaitsLatecomers()) {
    const bool worthless = !journal_.damage() && (key_.name.empty() || id() == 0);
    journal_.Close(remove_ || worthless);
  }
}

void HostedJob::Deliver(Delivery& delivery) {
  const auto found = attendees_.find(delivery.to);
  if (found == attendees_.end()) return;
  if (found->second.link == nullptr) {
    if (delivery.reply.last()) attendees_.erase(found);
    return;
  }
  Attendee& attendee = found->second;
  Link& link = *attendee.link;
  v1::Reply& reply = delivery.reply;
  reply.set_stored(delivery.after_store && !delivery.paces);
  if (attendee.welcome) {
    *reply.mutable_welcome() = *std::exchange(attendee.welcome, std::nullopt);
    reply.mutable_notice()->append(attendee.notice);
  }
  if (reply.last()) attendees_.erase(found);
  link.Tell(std::move(reply));
}

void HostedJob::Account() {
  // A job that spans nodes is charged for its trunks, and not for each of its members.
  const uint64_t links =
      attendees_.size() + applicants_.size() + observers_.size() + inspectors_.size();
  const Usage usage{reopened_ ? job_.ledger().bytes() : 0, journal_.bytes(),
                    links - std::min(links, port_ ? port_->links() : 0)};
  quota_.Update(std::exchange(usage_, usage), usage);
}

void HostedJob::Remove() {
  if (!attendees_.empty() || !applicants_.empty() || !reopened_) {
    throw Fault(v1::CODE_BUSY, "job \"{}\" is running; remove it when it has ended", key_.name);
  }
  remove_ = true;
  inspectors_.Dismiss(NoSuchJob(key_).AsLastReply());
  CarryOut();
}

void HostedJob::Suspend() {
  journal_.Flush();
  for (const auto& [member, attendee] : attendees_) {
    if (attendee.link != nullptr) attendee.link->job = nullptr;
  }
  for (const Applicant& applicant : applicants_) applicant.link->job = nullptr;
  const v1::Reply farewell = Fault(v1::CODE_NO_BROKER, "the broker is stopping").AsLastReply();
  observers_.Dismiss(farewell);
  inspectors_.Dismiss(farewell);
  port_.reset();
}

void HostedJob::Dismiss(const Fault& fault) {
  for (const auto& [member, attendee] : std::exchange(attendees_, {})) {
    if (attendee.link != nullptr) attendee.link->Tell(fault.AsLastReply());
  }
  for (const Applicant& applicant : std::exchange(applicants_, {})) {
    applicant.link->Tell(fault.AsLastReply());
  }
  observers_.Dismiss(fault.AsLastReply());
  inspectors_.Dismiss(fault.AsLastReply());
  // Its members cannot return, and its file may be what fills the disk.
  remove_ = key_.name.empty() && reopened_;
}

// The core may have stopped in the middle of a change. What is stored is sound, and other jobs are
// untouched.
void HostedJob::Abandon() {
  journal_.Abandon();
  const Fault fault(v1::CODE_SYSTEM,
                    "the broker ran out of memory; a named job resumes from what was confirmed");
  Log("job {:016x}: {}", id(), fault.what());
  Dismiss(fault);
}

void HostedJob::Leave() {
  if (remove_) environment_->DeleteJournal();
  CloseGate();
  for (const Applicant& applicant : applicants_) applicant.link->job = nullptr;
  std::exchange(on_gone_, nullptr)(std::move(applicants_));
}

std::optional<v1::JobStatus> HostedJob::Status() const {
  if (!reopened_ || journal_.closing()) return std::nullopt;
  const std::optional<Damage>& damage = journal_.damage();
  v1::JobStatus status;
  if (!damage || damage->resumable) {
    status = Report(job_, Now());
    observers_.Amend(job_, status);
    if (foreign_ || damage) PresumeDead(job_.ledger(), status);
  }
  if (damage) status.set_damage(damage->fault.what());
  status.set_name(key_.name);
  status.set_uid(key_.user);
  status.set_age_seconds(SecondsBetween(created_, Now()));
  return status;
}

}  // namespace lull
