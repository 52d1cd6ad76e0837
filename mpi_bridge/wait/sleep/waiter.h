// A thread's blocking call, from the inside. MPI's own loop does the waiting, and polls the waiter
// after each fruitless look (see progress_hooks.h). The waiter lets it spin for a while, and then
// sleeps on the rank's bell.
#pragma once

#include <array>
#include <cstdint>
#include <new>
#include <optional>
#include <type_traits>

#include "node/transfers.h"
#include "process.h"
#include "sleep/spin_budget.h"

namespace lull::wait {

// What a wait can tell about the time to come.
struct Outlook {
  bool imminent = false;         // all that it needs is there, so sleeping would only delay it
  bool may_miss_soon = false;    // a step may come without a ring soon after the last ring
  bool may_miss_always = false;  // or at any time
  bool partly = false;           // some whom the bytes concern are not here, so they may not be
  int64_t bytes = 0;             // may be moving, which takes both ends awake
};

// What a call waits for. Its functions run inside MPI, so they must not communicate.
class Wait {
 public:
  // The call has posted its messages, and did not finish at once.
  virtual void OnBlocked() const {}
  // What it needs other ranks inside MPI for. Asked once bookkeeping no longer slows the call.
  virtual SendInfo Sends() const { return {}; }
  virtual Outlook Foresee() const { return {}; }
  virtual Errand Describe() const { return {}; }
};

// An error handler may leave a call by longjmp or by an exception, so a waiter keeps nothing on the
// stack, and every wrapper starts by ending the wait that it finds. That also ends the wait of a
// call from within which MPI, or a callback, makes another.
class Waiter {
 public:
  // Runs `call`, with this waiter polled from within it.
  template <class Kind, class Call>
  int During(const Kind& wait, Call call) {
    BeginInCall(wait);
    const int code = call();
    End();
    RingPartners();
    return code;
  }

  template <class Kind>
  void BeginInCall(const Kind& wait) {
    Begin(wait);
    in_call_ = true;
  }
  // For a loop outside MPI, which calls Poll itself.
  template <class Kind>
  void Begin(const Kind& wait) {
    static_assert(std::is_trivially_destructible_v<Kind> && sizeof wait <= sizeof storage_);
    wait_ = new (storage_.data()) Kind(wait);
    polls_to_skip_ = 0;
    blocked_ = false;
  }
  void End() {
    if (progress_) Conclude();
    wait_ = nullptr;
    in_call_ = false;
  }

  bool waiting() const { return wait_ != nullptr; }
  bool sleepy() const { return progress_ && progress_->armed; }
  bool in_call() const { return in_call_; }

  // After `looks` fruitless looks. It may sleep.
  void Poll(int looks = 1) {
    if ((polls_to_skip_ -= looks) < 0) Consider();
  }

  // MPI has moved data.
  void NoteTraffic() {
    if (progress_) progress_->traffic = true;
  }

  // The name of the MPI function that this thread entered last.
  const char* call_name = "";

 private:
  // Of a wait that has lasted long enough to read the clock.
  struct Progress {
    Clock::time_point start;
    Clock::time_point last_sign;  // of life: the start, a ring, or work that MPI did
    bool settled = false;
    bool published = false;
    bool traffic = false;
    bool was_busy = false;  // in the looks before the last nap
    bool dozing = false;    // other nodes have been told, since the last sign of life
    std::optional<Clock::time_point> heard_at;  // when the home confirmed that to this node
    std::optional<Bell::Token> armed;
    Transfer* transfer = nullptr;  // owned
    Duration full_nap{};           // the last nap, if no ring cut it short
    Duration cpu_at_wake{};
    std::optional<Duration> idle_at_first_nap;
  };

  void Consider();
  void Settle();
  void Publish();
  bool FarRanksWillRing(Clock::time_point now);
  Outlook FullOutlook(Clock::time_point now) const;
  bool ShouldSpin(Clock::time_point now, const Outlook& outlook) const;
  Duration NapFor(Clock::time_point now, const Outlook& outlook) const;
  void Nap(Clock::time_point now);
  void Conclude();

  const Wait* wait_ = nullptr;  // in storage_
  int polls_to_skip_ = 0;
  bool in_call_ = false;
  bool blocked_ = false;
  bool thread_counted_ = false;
  alignas(8) std::array<std::byte, 56> storage_{};
  std::optional<Progress> progress_;
  SpinBudget spin_budget_;
};

extern constinit thread_local Waiter waiter;

}  // namespace lull::wait
