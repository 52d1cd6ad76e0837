#include "survey.h"

#include "wire/fault.h"

namespace lull {

void Survey::Conclude() {
  deadline_.reset();
  if (on_done_) std::exchange(on_done_, nullptr)(std::move(reply_));
}

void Survey::SetDeadline() try {
  if (deadline_ || !on_done_) return;
  deadline_.emplace(reactor_, [this] { Conclude(); });
  deadline_->RingWithin(patience_);
} catch (const Fault&) {
  return;  // out of descriptors, so the asker's own deadline must do
}

v1::Frame Inquiries::Add(const std::shared_ptr<Survey>& survey, Use use) {
  for (; !open_.empty() && !open_.front().first->on_done_; ++abandoned_) open_.pop_front();
  survey->SetDeadline();
  open_.emplace_back(survey, std::move(use));
  v1::Frame frame;
  frame.set_status_wanted(true);
  return frame;
}

void Inquiries::Answer(v1::JobStatus& status) {
  if (abandoned_ > 0) {
    --abandoned_;
  } else if (!open_.empty()) {
    const auto inquiry = std::move(open_.front());
    open_.pop_front();
    if (inquiry.first->on_done_) inquiry.second(status);
  }
}

}  // namespace lull
