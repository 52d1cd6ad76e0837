// One membership's conversation with its broker: what is sent when, and what a broken one means.
//
// There is one way to recover. The session joins again on a new connection, and sends its
// unconfirmed updates, the member's tasks and its open wait. It does so when the broker has
// restarted, and also to take back a timed wait that the broker has not answered in time.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "joiner.h"
#include "resend_log.h"
#include "transport.h"
#include "wire/fault.h"
#include "wire/scratch.h"

namespace lull {

class Session {
 public:
  // Joins, or throws a Fault. To recover, the session asks `list_held` for the member's tasks, with
  // the lock held.
  Session(std::unique_ptr<Transport> transport, v1::Join join,
          std::function<void(v1::Returned&)> list_held);
  ~Session() { transport_->Stop(); }

  // Has what was sent stored, unless the member has left or another thread is using the session.
  // For the process's exit. Throws as Enter does.
  void SyncIfIdle();

  // Ends the membership, unless that was done before. Takes the lock itself.
  void Leave();
  bool has_ended() const { return has_ended_; }

  const v1::Address& broker() const { return transport_->broker(); }
  // Names the job and the way to it, for a further stream of this member.
  v1::Join NewJoin() const;
  const v1::Welcome& welcome() const { return welcome_; }
  // What the broker had to tell the user, on joining or on leaving.
  std::string TakeNotice() { return std::exchange(notice_, ""); }

  // Everything below needs the lock that this returns. It throws the Fault that ended the
  // membership, if one has.
  [[nodiscard]] std::unique_lock<std::mutex> Enter();

  // The request that goes out next. Add to it, and then call Post or Ask.
  v1::Request& next() { return *next_; }

  // Sends the updates, now or within two milliseconds. They have grown by about `bytes`.
  void Post(size_t bytes);

  // Sends the request and sleeps until its reply, which lives until the next. An error is thrown.
  // A request with `seconds` times out soon after them, whatever has become of the broker.
  v1::Reply& Ask();
  // Of the last request that had any.
  double seconds_left() const;

 private:
  template <class Step>
  void OrEnd(Step step);
  void End(const Fault& fault);
  void Send();
  bool Flush(Deadline deadline);
  bool Receive(Deadline deadline);
  bool AwaitReply(Deadline deadline);
  void Conclude();
  void TimeOut();
  void Reconnect();
  bool Rejoin(Deadline deadline);
  void NoteSize(size_t bytes);
  void Trim();
  void Tend();
  void RemindKeeper();

  const std::unique_ptr<Transport> transport_;
  v1::Join join_;
  std::function<void(v1::Returned&)> list_held_;
  v1::Welcome welcome_;
  std::string notice_;
  std::mutex mutex_;
  std::optional<Fault> ended_by_;
  std::atomic<bool> has_ended_ = false;
  bool left_ = false;

  // Until the membership ends, it has one of the next two.
  std::unique_ptr<Connection> connection_;
  std::optional<Joiner> joiner_;
  // Has a wait that was taken back. It stays open meanwhile, or the member would count as dead.
  std::unique_ptr<Connection> abandoned_;

  Scratch<v1::Request> next_;
  size_t unsent_bytes_ = 0;  // of its updates
  ResendLog log_;
  bool sending_ = false;             // the connection has not taken all that is to go
  std::deque<std::string> backlog_;  // copies of messages that wait for their turn
  std::string under_way_;            // the last to have left the backlog
  Scratch<v1::Reply> reply_;

  bool asking_ = false;  // the last message awaits its reply
  std::atomic<bool> in_ask_ = false;
  Deadline times_out_ = kNever;
  Clock::duration grace_;  // for the broker's own timeout to arrive

  bool holding_back_ = false;
  Clock::time_point last_post_;
  bool just_posted_ = false;
  bool asks_after_posting_ = false;

  Deadline trim_at_ = kNever;
  bool wants_sync_ = false;  // to be rid of large messages
};

}  // namespace lull
