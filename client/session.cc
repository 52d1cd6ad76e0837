#include "session.h"

#include <absl/cleanup/cleanup.h>
#include <sys/random.h>

#include "wire/protocol.h"
#include "wire/text.h"
#include "wire/whereabouts.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

// A message costs far more than an update in it. So when updates come in a burst, or each is
// followed at once by a question, they are held back to share one; the keeper sends any that the
// program leaves behind. An update that comes alone goes out at once.
constexpr auto kBurstGap = 20us;
constexpr auto kShortTask = 300us;
constexpr auto kLongestHoldBack = 2ms;
constexpr size_t kFullMessageBytes = 64 << 10;

// A timed wait is the broker's to end, and gets this much longer before we do.
constexpr auto kUsualGrace = 1s;
// The keeper holds the lock for no longer at a time, since the program may want to begin one.
constexpr auto kKeepersTurn = 20ms;

// The buffers of such a message are kept for the next, for so long.
constexpr size_t kLargeMessageBytes = 1 << 20;
constexpr auto kTimeToTrim = 1s;

}  // namespace

Session::Session(std::unique_ptr<Transport> transport, v1::Join join,
                 std::function<void(v1::Returned&)> list_held)
    : transport_(std::move(transport)),
      join_(std::move(join)),
      list_held_(std::move(list_held)),
      grace_(kUsualGrace) {
  uint64_t nonce = 0;
  Checked(getrandom(&nonce, sizeof nonce, 0), "draw a random number");
  join_.set_nonce(nonce | 1);
  join_.set_host(Printable(HostName()));
  join_.set_protocol(kProtocol);
  connection_ = Joiner(*transport_, join_).Continue(kNever, nullptr, *reply_);
  welcome_ = reply_->welcome();
  notice_ = reply_->notice();
  join_.set_returning(true);
  if (welcome_.has_home() && !join_.has_launch()) *join_.mutable_home() = welcome_.home();
  transport_->Start([this] { Tend(); });
}

v1::Join Session::NewJoin() const {
  v1::Join join;
  join.set_job(join_.job());
  if (join_.has_home()) *join.mutable_home() = join_.home();
  return join;
}

// After an exception the two ends may be out of step, so any ends the membership.
template <class Step>
void Session::OrEnd(Step step) {
  try {
    step();
  } catch (const std::exception& error) {
    End(AsFault(error));
  }
  if (ended_by_) throw Fault(*ended_by_);
}

void Session::End(const Fault& fault) {
  ended_by_ = fault;
  has_ended_ = true;
  joiner_.reset();
  connection_.reset();
  abandoned_.reset();
}

std::unique_lock<std::mutex> Session::Enter() {
  std::unique_lock lock(mutex_);
  OrEnd([&] {
    if (connection_ == nullptr || !connection_->readable()) return;
    Receive(kAtOnce) ? Conclude() : RemindKeeper();
  });
  return lock;
}

void Session::SyncIfIdle() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || left_) return;
  if (ended_by_) throw Fault(*ended_by_);
  if (next_->updates().empty() && log_.empty()) return;
  next_->set_sync(true);
  Ask();
}

void Session::Leave() {
  if (left_) return;
  const auto lock = Enter();
  // So that a broker that has forgotten us, after a restart, cannot have lost anything.
  if (!log_.empty() || !next_->updates().empty()) {
    next_->set_sync(true);
    Ask();
  }
  left_ = true;
  next_->set_leave(true);
  notice_ = Ask().notice();
  End(Fault(v1::CODE_INVALID, "this client left its job at MPI_Finalize"));
}

void Session::Post(size_t bytes) {
  const Clock::duration gap = transport_->Now() - last_post_;
  const bool in_burst =
      gap < kBurstGap || (!just_posted_ && asks_after_posting_ && gap < kShortTask);
  last_post_ += gap;
  just_posted_ = true;
  unsent_bytes_ += bytes;
  if (log_.unpaced_bytes() >= welcome_.pace_bytes() || wants_sync_) {
    std::exchange(wants_sync_, false) ? next_->set_sync(true) : next_->set_pace(true);
    Ask();
    log_.ConfirmPace();
  } else if (in_burst && unsent_bytes_ < kFullMessageBytes) {
    if (!std::exchange(holding_back_, true)) transport_->RemindBy(last_post_ + kLongestHoldBack);
    return;
  } else {
    OrEnd([&] {
      Send();
      if (connection_ != nullptr) Flush(kNever);  // or else the keeper does, once it has one
      RemindKeeper();
    });
  }
  last_post_ = transport_->Now();
}

v1::Reply& Session::Ask() {
  if (std::exchange(just_posted_, false)) {
    asks_after_posting_ = transport_->Now() - last_post_ < kBurstGap;
  }
  const bool timed = next_->has_seconds();
  if (timed) times_out_ = transport_->Now() + InSeconds(next_->seconds());
  OrEnd([&] {
    in_ask_.store(true, std::memory_order_relaxed);
    const absl::Cleanup wake = [&] { in_ask_ = asking_ = false; };
    asking_ = true;
    Send();
    const bool answered = AwaitReply(timed ? times_out_ + kUsualGrace : kNever) ||
                          (connection_ != nullptr && AwaitReply(times_out_ + grace_));
    answered ? Conclude() : TimeOut();
  });
  if (!reply_->last()) RemindKeeper();
  if (reply_->code() > v1::CODE_TIMEOUT) throw Fault(reply_->code(), "{}", reply_->message());
  return *reply_;
}

double Session::seconds_left() const {
  return std::max(SecondsOf(times_out_ - transport_->Now()), 0.0);
}

// Puts the next request on its way, and does not block.
void Session::Send() {
  holding_back_ = false;
  const std::string& message = log_.Add(*next_, std::exchange(unsent_bytes_, 0));
  next_.Renew();
  NoteSize(message.size());
  if (connection_ == nullptr) return;
  if (std::exchange(sending_, true)) return backlog_.push_back(message);
  connection_->Send(message);
}

// Sees everything sent, on a new connection if need be. False at the deadline.
bool Session::Flush(Deadline deadline) {
  if (joiner_ && !Rejoin(deadline)) return false;
  while (sending_) {
    if (!connection_->AwaitSent(deadline)) return false;
    sending_ = !backlog_.empty();
    if (!sending_) {
      std::string().swap(under_way_);
      break;
    }
    under_way_ = std::move(backlog_.front());
    backlog_.pop_front();
    connection_->Send(under_way_);
  }
  return true;
}

// False at the deadline, or if the connection has broken and a new one is wanted.
bool Session::Receive(Deadline deadline) {
  if (!connection_->AwaitReadable(deadline)) return false;
  if (connection_->Receive(reply_.Renew())) return true;
  connection_.reset();
  Reconnect();
  return false;
}

bool Session::AwaitReply(Deadline deadline) try {
  for (;;) {
    const Deadline until = std::min(deadline, trim_at_);
    if (Flush(until) && Receive(until)) return true;
    const Clock::time_point now = transport_->Now();
    if (now >= trim_at_) Trim();
    if (now >= deadline) return false;
  }
} catch (const Fault& fault) {
  // A member is forgotten, and its job's port closed, only after its leaving has been stored.
  if (!left_ || (fault.code() != v1::CODE_NO_JOB && !join_.has_home())) throw;
  reply_.Renew().set_last(true);
  return true;
}

void Session::Conclude() {
  grace_ = kUsualGrace;
  if (reply_->stored()) log_.ConfirmAll();
  NoteSize(reply_->tasks().payloads().data().size() + reply_->results().payloads().data().size());
  if (!reply_->last() && !left_) connection_->ConsiderLane(join_.nonce());
  if (reply_->last() && reply_->code() != v1::CODE_OK) {
    End(Fault(reply_->code(), "{}", reply_->message()));
  }
}

// The broker may yet answer, and hand out tasks. It takes them back when we return without them.
void Session::TimeOut() {
  reply_.Renew().set_code(v1::CODE_TIMEOUT);
  if (connection_ == nullptr) return;
  // A reply that is large, on a slow network, must get through in the end.
  grace_ *= 2;
  abandoned_ = std::move(connection_);
  Reconnect();
}

void Session::Reconnect() {
  backlog_.clear();
  sending_ = false;
  joiner_.emplace(*transport_, join_);
}

bool Session::Rejoin(Deadline deadline) {
  try {
    connection_ = joiner_->Continue(deadline, abandoned_.get(), *reply_);
  } catch (const Fault&) {
    // If we were refused while nobody listened, that is the better reason.
    const bool refused = abandoned_ != nullptr && abandoned_->AwaitReadable(kAtOnce) &&
                         abandoned_->Receive(reply_.Renew()) && reply_->last();
    if (refused) throw Fault(reply_->code(), "{}", reply_->message());
    throw;
  }
  if (connection_ == nullptr) return false;
  joiner_.reset();
  abandoned_.reset();
  if (reply_->welcome().recovering()) grace_ = kUsualGrace;  // no reply was on its way

  v1::Request last;
  if (asking_) {
    last = log_.LastWait();
  } else {
    // What was held back is no longer among the member's tasks.
    log_.Add(*next_, std::exchange(unsent_bytes_, 0));
    next_.Renew();
  }
  if (last.has_seconds()) last.set_seconds(seconds_left());
  list_held_(*last.mutable_returned());
  backlog_ = log_.Unconfirmed();
  backlog_.push_back(last.SerializeAsString());
  sending_ = true;
  return true;
}

void Session::NoteSize(size_t bytes) {
  if (bytes >= kLargeMessageBytes) trim_at_ = transport_->Now() + kTimeToTrim;
}

void Session::Trim() {
  trim_at_ = sending_ ? transport_->Now() + kTimeToTrim : kNever;
  if (sending_) return;
  log_.Trim();
  if (connection_ != nullptr) connection_->Trim();
  wants_sync_ = log_.bytes() >= kLargeMessageBytes;
}

// The program may be computing, or waiting in MPI for ranks that need what it has submitted. This
// never waits for the lock, whose holder may sleep for weeks; it then sees to all of this itself.
void Session::Tend() try {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const Clock::time_point now = transport_->Now();
  if (!lock && !in_ask_) transport_->RemindBy(now + kLongestHoldBack);
  if (!lock || ended_by_) return;
  OrEnd([&] {
    const bool has_news =
        connection_ != nullptr && (connection_->hung_up() || connection_->readable());
    if (has_news && Receive(now + kKeepersTurn)) return Conclude();
    if (holding_back_) Send();
    Flush(now + kKeepersTurn);
    if (now >= trim_at_) Trim();
    RemindKeeper();
  });
} catch (const std::exception&) {
  return;  // the program's next call reports it
}

// For before the lock is given up.
void Session::RemindKeeper() {
  if (joiner_) {
    transport_->RemindBy(transport_->Now() + joiner_->Pause());
  } else if (sending_ || connection_->hung_up()) {
    transport_->RemindBy(transport_->Now() + kLongestHoldBack);
  } else if (trim_at_ != kNever) {
    transport_->RemindBy(trim_at_);
  }
}

}  // namespace lull
