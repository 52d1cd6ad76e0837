#include "session.h"

#include <span>

namespace lull {
namespace {

using std::chrono::microseconds;

// A message costs far more than an update in it. So when updates come in a burst, or each is
// followed at once by a question, they are held back to share one; the keeper sends any that the
// program leaves behind. An update that comes alone goes out at once.
constexpr microseconds kAtOnce{20};
constexpr microseconds kShortTask{300};
constexpr microseconds kLongestHoldBack{2000};
constexpr size_t kFullMessageBytes = 64 << 10;

// A member may run twice this far ahead of what the broker has stored.
constexpr size_t kPaceBytes = 4 << 20;

constexpr size_t kLargeBytes = 128 << 10;
constexpr size_t kSpareBytes = 32 << 20;

}  // namespace

void Session::SyncIfIdle() noexcept try {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || ended_by_ || (unsent_bytes_ == 0 && unconfirmed_.empty())) return;
  next_->set_sync(true);
  Ask();
} catch (const std::exception& error) {
  Show(error.what());
}

std::unique_lock<std::mutex> Session::Enter() {
  std::unique_lock lock(mutex_);
  if (!ended_by_ && connection_.readable()) Receive();
  if (ended_by_) throw Fault(*ended_by_);
  return lock;
}

void Session::Post(size_t bytes) {
  const Clock::duration gap = Clock::now() - last_post_;
  const bool in_burst = gap < kAtOnce || (!just_posted_ && asks_after_posting_ && gap < kShortTask);
  last_post_ += gap;
  just_posted_ = true;
  unsent_bytes_ += bytes;
  if (unpaced_bytes_ >= kPaceBytes) {
    next_->set_pace(true);
    Ask();
    Confirm(paced_);
    paced_ = unconfirmed_.size();
    unpaced_bytes_ = 0;
  } else if (in_burst && unsent_bytes_ < kFullMessageBytes) {
    holding_back_ = true;
    return keeper_.RemindWithin(kLongestHoldBack);
  } else {
    Flush();
  }
  last_post_ = Clock::now();
}

v1::Reply& Session::Ask() {
  if (std::exchange(just_posted_, false)) asks_after_posting_ = Clock::now() - last_post_ < kAtOnce;
  if (next_->has_seconds()) asked_at_ = Clock::now();
  Flush();
  asking_ = true;
  return Receive();
}

void Session::Encode() {
  holding_back_.store(false, std::memory_order_relaxed);
  for (v1::Update& update : *next_->mutable_updates()) update.set_sequence(++sequence_);
  std::string& message = next_->updates().empty() ? encoded_ : unconfirmed_.emplace_back();
  if (unsent_bytes_ >= kLargeBytes && &message != &encoded_ && !spare_.empty()) {
    message = std::move(spare_.back());
    spare_.pop_back();
  }
  next_->SerializeToString(&message);
  if (&message != &encoded_) unpaced_bytes_ += message.size() + sizeof(std::string);
  last_sent_ = &message;
  next_.Renew();
  unsent_bytes_ = 0;
}

void Session::Flush() {
  Encode();
  connection_.Send(*last_sent_);
}

// The program may be computing, or waiting in MPI for ranks that need what it has submitted. This
// never waits for the lock: its holder may be asleep on the lane, and need our alert to wake.
void Session::Tend() {
  if (keeper_.hung_up()) connection_.Alert();
  if (!keeper_.hung_up() && !holding_back_) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return keeper_.RemindWithin(kLongestHoldBack);
  if (ended_by_) return;
  try {
    if (keeper_.hung_up()) {
      Receive();
    } else if (holding_back_) {
      Flush();
    }
  } catch (const Fault& fault) {
    ended_by_ = fault;
  }
}

v1::Reply& Session::Receive() {
  try {
    while (!connection_.Receive(reply_.Renew())) {
      Return();
      if (!asking_) return *reply_;
    }
  } catch (const Fault& fault) {
    // A member is forgotten, and its job's port closed, only after its leaving has been stored.
    const bool forgotten = fault.code() == v1::CODE_NO_JOB || join_.has_home();
    *reply_ = left_ && asking_ && forgotten ? v1::Reply() : fault.AsLastReply();
  }
  asking_ = false;
  if (reply_->stored()) {
    Confirm(unconfirmed_.size());
    unpaced_bytes_ = 0;
  }
  if (encoded_.size() > kPaceBytes) std::string().swap(encoded_);
  if (!reply_->last() && !left_) connection_.ConsiderLane(broker_, join_.nonce());
  if (reply_->code() <= v1::CODE_TIMEOUT) return *reply_;
  const Fault fault(reply_->code(), "{}", reply_->message());
  if (reply_->last()) ended_by_ = fault;
  throw Fault(fault);
}

void Session::Confirm(size_t messages) {
  for (std::string& message : std::span(unconfirmed_).first(messages)) {
    if (message.size() >= kLargeBytes && spare_.size() * message.size() < kSpareBytes) {
      spare_.push_back(std::move(message));
    }
  }
  unconfirmed_.erase(unconfirmed_.begin(), unconfirmed_.begin() + static_cast<ptrdiff_t>(messages));
  paced_ = 0;
}

void Session::Leave() {
  if (left_) return;
  const auto lock = Enter();
  // So that a broker that has forgotten us, after a restart, cannot have lost anything.
  if (!unconfirmed_.empty() || !next_->updates().empty()) {
    next_->set_sync(true);
    Ask();
  }
  left_ = true;
  next_->set_leave(true);
  Show(Ask().notice());
  ended_by_ = Fault(v1::CODE_INVALID, "this client left its job at MPI_Finalize");
  connection_.Close();
}

}  // namespace lull
