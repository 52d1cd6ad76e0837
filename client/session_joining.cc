// How a session joins its job, and returns to it after the broker has restarted.
#include <sys/random.h>

#include "environment.h"
#include "lifetime.h"
#include "locate.h"
#include "session.h"
#include "wire/text.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

// A broker that exits for want of members, or is killed, may drop a first connection.
constexpr int kFirstAttempts = 3;

// For the job's home, when nothing is at stake: before joining, and after all is stored. It gives
// a home that is restarting the time to do so.
constexpr std::chrono::seconds kBriefPatience{3};

}  // namespace

Session::Session(v1::Address broker, v1::Join join, std::function<void(v1::Returned&)> list_held)
    : broker_(std::move(broker)), join_(std::move(join)), list_held_(std::move(list_held)) {
  NoteUseOfGrpc();
  uint64_t nonce = 0;
  Checked(getrandom(&nonce, sizeof nonce, 0), "draw a random number");
  join_.set_nonce(nonce | 1);
  join_.set_host(Printable(HostName()));
  const std::lock_guard lock(mutex_);
  try {
    // One that already has the job may be restarting. Any other should be there, or is an error.
    JoinPatiently(/*broker_was_there=*/(join_.has_rank() && !join_.has_home()) ||
                  join_.has_clone());
  } catch (const Fault& fault) {
    ended_by_ = fault;
    throw;
  }
  welcome_ = reply_->welcome();
  join_.set_returning(true);
  if (welcome_.has_home() && !join_.has_launch()) *join_.mutable_home() = welcome_.home();
  Show(reply_->notice());
  SyncAtExit(*this);
}

Session::~Session() { ForgetAtExit(*this); }

v1::Join Session::NewJoin() const {
  v1::Join join;
  join.set_job(join_.job());
  if (join_.has_home()) *join.mutable_home() = join_.home();
  return join;
}

void Session::Show(const std::string& notice) {
  if (!notice.empty()) std::fprintf(stderr, "lull: %s\n", notice.c_str());
}

// Returns what went wrong, if it is worth trying again.
std::optional<std::string> Session::TryJoin(Fd socket) {
  connection_.Open(std::move(socket));
  v1::Request request;
  *request.mutable_join() = join_;
  connection_.Send(request.SerializeAsString());
  if (!connection_.stream()->AwaitReadable(
          std::chrono::ceil<std::chrono::microseconds>(ReconnectPatience()))) {
    throw Fault(v1::CODE_NO_BROKER, "the broker at {} has not answered in {} s",
                Printable(broker_.socket()), ReconnectPatience().count());
  }
  if (!connection_.Receive(reply_.Renew())) return "what listens there does not answer as a broker";
  if (reply_->code() == v1::CODE_NO_BROKER && join_.has_home()) return reply_->message();
  // Another node may be having a look at the journal.
  if (reply_->code() == v1::CODE_BUSY && join_.returning()) return reply_->message();
  if (reply_->code() != v1::CODE_OK) throw Fault(reply_->code(), "{}", reply_->message());
  keeper_.Watch(connection_.stream()->socket());
  return std::nullopt;
}

void Session::JoinPatiently(bool broker_was_there) {
  const Clock::time_point start = Clock::now();
  for (int attempt = 1;; ++attempt) {
    Fd socket;
    std::optional<std::string> trouble;
    try {
      socket = Dial(broker_, /*start=*/true);
    } catch (const Fault& fault) {
      if (!broker_was_there && attempt == 1) throw;
      broker_was_there = true;
      trouble = fault.what();
    }
    const bool dialled = static_cast<bool>(socket);
    if (dialled) trouble = TryJoin(std::move(socket));
    if (!trouble) return;
    const Clock::duration waited = Clock::now() - start;
    const bool home_is_away = dialled && reply_->code() == v1::CODE_NO_BROKER;
    if (home_is_away && (!join_.returning() || left_) && waited > kBriefPatience) {
      throw Fault(v1::CODE_NO_BROKER,
                  "{}; if a firewall is between the nodes, give lulld the --ports or --interface "
                  "that it lets through",
                  *trouble);
    }
    if (!broker_was_there && !home_is_away && attempt == kFirstAttempts) {
      throw Fault(v1::CODE_NO_BROKER, "cannot join at {}: {}", Printable(broker_.socket()),
                  *trouble);
    }
    if (waited > ReconnectPatience()) {
      throw Fault(v1::CODE_NO_BROKER, "lost the broker, and none came back in {} s: {}",
                  ReconnectPatience().count(), *trouble);
    }
    std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 4, 2ms, 500ms));
  }
}

void Session::Return() {
  v1::Request last;
  if (asking_) {
    last.ParseFromString(*last_sent_);
    last.clear_updates();
  } else {
    Encode();  // what was held back is no longer among the member's tasks
  }
  JoinPatiently(/*broker_was_there=*/true);
  for (const std::string& message : unconfirmed_) {
    v1::Request again;
    again.ParseFromString(message);
    again.clear_wait();
    again.clear_seconds();
    connection_.Send(again.SerializeAsString());
  }
  if (last.has_seconds()) {
    const std::chrono::duration<double> gone = Clock::now() - asked_at_;
    last.set_seconds(std::max(last.seconds() - gone.count(), 0.0));
  }
  list_held_(*last.mutable_returned());
  connection_.Send(last.SerializeAsString());
}

}  // namespace lull
