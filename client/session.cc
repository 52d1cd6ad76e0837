#include "session.h"

#include "environment.h"
#include "lifetime.h"
#include "locate.h"
#include "wire/text.h"

namespace lull {
namespace {

using std::chrono::microseconds;

// A message costs far more than an update in it. So when updates come in a burst, or each is
// followed at once by a question, they are held back to share one; the keeper sends any that the
// program leaves behind. An update that comes alone goes out at once.
constexpr microseconds kAtOnce{20};
constexpr microseconds kLongestHoldBack{1000};
constexpr size_t kFullMessageBytes = 64 << 10;

// How far a member may run ahead of what the broker has stored.
constexpr size_t kUnconfirmedBytes = 4 << 20;

// A broker that is exiting for want of members may drop a new connection.
constexpr int kJoinAttempts = 3;
constexpr std::chrono::seconds kJoinPatience{30};

void Show(const std::string& notice) {
  if (!notice.empty()) std::fprintf(stderr, "lull: %s\n", notice.c_str());
}

}  // namespace

Session::Session(v1::Address broker, v1::Join join) : broker_(std::move(broker)) {
  join.set_host(Printable(HostName()));
  NoteUseOfGrpc();
  v1::Request request;
  *request.mutable_join() = std::move(join);
  for (int attempt = 1;; ++attempt) {
    stream_ = std::make_unique<Stream>(Dial(broker_, /*start=*/true));
    stream_->Send(request.SerializeAsString());
    const bool in_time = stream_->AwaitReadable(kJoinPatience);
    if (in_time && stream_->Receive(reply_)) break;
    if (!in_time || attempt == kJoinAttempts) {
      throw Fault(v1::CODE_NO_BROKER, "what listens at {} does not answer as a broker",
                  Printable(broker_.socket()));
    }
  }
  if (reply_.code() != v1::CODE_OK) throw Fault(reply_.code(), "{}", reply_.message());
  welcome_ = reply_.welcome();
  Show(reply_.notice());
  SyncAtExit(*this);
}

Session::~Session() { ForgetAtExit(*this); }

void Session::SyncIfIdle() noexcept try {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || ended_by_ || unsent_bytes_ + unconfirmed_bytes_ == 0) return;
  next_.set_sync(true);
  Ask();
} catch (const std::exception& error) {
  Show(error.what());
}

std::unique_lock<std::mutex> Session::Enter() {
  std::unique_lock lock(mutex_);
  if (!ended_by_ && stream_->readable()) Receive();
  if (ended_by_) throw Fault(*ended_by_);
  return lock;
}

void Session::Post(size_t bytes) {
  const Clock::duration gap = Clock::now() - last_post_;
  const bool in_burst =
      gap < kAtOnce || (!just_posted_ && asks_after_posting_ && gap < kLongestHoldBack);
  last_post_ += gap;
  just_posted_ = true;
  unsent_bytes_ += bytes;
  if (unconfirmed_bytes_ >= kUnconfirmedBytes) {
    next_.set_sync(true);
    Ask();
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
  const bool confirms = next_.has_sync();
  Flush();
  v1::Reply& reply = Receive();
  if (confirms) unconfirmed_bytes_ = 0;
  return reply;
}

void Session::Flush() {
  holding_back_.store(false, std::memory_order_relaxed);
  next_.SerializeToString(&encoded_);
  next_.Clear();
  unconfirmed_bytes_ += std::exchange(unsent_bytes_, 0);
  stream_->Send(encoded_);
  if (encoded_.size() > kUnconfirmedBytes) std::string().swap(encoded_);
}

void Session::FlushIfIdle() {
  if (!holding_back_) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return keeper_.RemindWithin(kLongestHoldBack);
  if (holding_back_ && !ended_by_) Flush();
}

v1::Reply& Session::Receive() {
  if (!stream_->Receive(reply_)) {
    reply_ = Fault(v1::CODE_NO_BROKER, "lost the broker at {}", Printable(broker_.socket()))
                 .AsLastReply();
  }
  if (reply_.code() <= v1::CODE_TIMEOUT) return reply_;
  const Fault fault(reply_.code(), "{}", reply_.message());
  if (reply_.last()) ended_by_ = fault;
  throw Fault(fault);
}

void Session::Leave() {
  if (std::exchange(left_, true)) return;
  const auto lock = Enter();
  next_.set_leave(true);
  Show(Ask().notice());
  ended_by_ = Fault(v1::CODE_INVALID, "this client left its job at MPI_Finalize");
  stream_.reset();
}

}  // namespace lull
