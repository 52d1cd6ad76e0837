// One membership's conversation with its broker: what is sent when, and what a broken one means.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>

#include "connection.h"
#include "keeper.h"
#include "lull/v1/invitation.pb.h"
#include "wire/fault.h"
#include "wire/scratch.h"

namespace lull {

class Session {
 public:
  // Joins, or throws a Fault. If the broker restarts, the session returns to it unnoticed, and asks
  // `list_held` for the member's tasks, with the lock held.
  Session(v1::Address broker, v1::Join join, std::function<void(v1::Returned&)> list_held);
  ~Session();

  // Has what was sent stored, unless another thread is using the session. For the process's exit.
  void SyncIfIdle() noexcept;

  // Everything below needs the lock that this returns. It throws the Fault that ended the
  // membership, if one has.
  [[nodiscard]] std::unique_lock<std::mutex> Enter();

  // The request that goes out next. Add to it, and then call Post or Ask.
  v1::Request& next() { return *next_; }

  // Sends the updates, now or within two milliseconds. They have grown by about `bytes`.
  void Post(size_t bytes);

  // Sends the request and sleeps until its reply, which lives until the next. An error is thrown.
  v1::Reply& Ask();

  // Ends the membership, unless that was done before. Takes the lock itself.
  void Leave();

  const v1::Address& broker() const { return broker_; }
  // Names the job and the way to it, for a further stream of this member.
  v1::Join NewJoin() const;
  const v1::Welcome& welcome() const { return welcome_; }

 private:
  using Clock = std::chrono::steady_clock;

  // session.cc
  void Encode();
  void Flush();
  void Tend();
  v1::Reply& Receive();
  void Confirm(size_t messages);

  // session_joining.cc
  std::optional<std::string> TryJoin(Fd socket);
  void JoinPatiently(bool broker_was_there);
  void Return();
  static void Show(const std::string& notice);

  const v1::Address broker_;
  v1::Join join_;
  std::function<void(v1::Returned&)> list_held_;
  v1::Welcome welcome_;
  std::mutex mutex_;
  Connection connection_;
  std::optional<Fault> ended_by_;
  bool left_ = false;

  Scratch<v1::Request> next_;
  std::string encoded_;
  Scratch<v1::Reply> reply_;
  size_t unsent_bytes_ = 0;
  uint64_t sequence_ = 0;
  // The messages with updates that are not known to be stored.
  std::vector<std::string> unconfirmed_;
  std::vector<std::string> spare_;  // large buffers, whose pages are dear to get anew
  size_t paced_ = 0;                // how many of them went before the last pace
  size_t unpaced_bytes_ = 0;
  const std::string* last_sent_ = nullptr;
  bool asking_ = false;         // the last message awaits its reply
  Clock::time_point asked_at_;  // if it has a timeout
  std::atomic<bool> holding_back_ = false;
  Clock::time_point last_post_;
  bool just_posted_ = false;
  bool asks_after_posting_ = false;

  Keeper keeper_{[this] { Tend(); }};  // last, so that it stops first
};

}  // namespace lull
