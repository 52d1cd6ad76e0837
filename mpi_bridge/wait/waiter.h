// One blocking call, from the inside. MPI's own loop does the waiting, and calls Poll after each
// fruitless look (see progress_hook.h). Poll lets it spin for a while, and then sleeps on the bell.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "process.h"
#include "transfers.h"

namespace lull::wait {

// What a waiter can tell about the time to come.
struct Outlook {
  bool imminent = false;     // all that it needs is there, so sleeping would only delay it
  bool may_miss = false;     // a step may come without a ring soon after the last ring
  bool may_be_deaf = false;  // or at any time
  bool partly = false;       // some whom the bytes concern are not here, so they may not be
  int64_t bytes = 0;         // may be moving, which takes both ends awake
};

class Waiter {
 public:
  Waiter() = default;
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  virtual ~Waiter() {
    if (start_) Conclude();
  }

  // It runs inside MPI, so neither it nor the functions below may communicate.
  void Poll() {
    if (--polls_to_skip_ < 0) Consider();
  }

  // Runs `call`, with this waiter polled from within it.
  template <class Call>
  int During(Call call) {
    current = this;
    const int code = call();
    current = nullptr;
    RingPartners();
    return code;
  }

  // Where sleeping within MPI is impossible or would block other threads, this repeats `attempt`
  // in place of `call`, until that fails or sets its flag.
  template <class Call, class Attempt>
  int During(Call call, Attempt attempt) {
    if (!process.sleeps_outside) return During(call);
    int code = MPI_SUCCESS;
    for (int over = 0; (code = attempt(&over)) == MPI_SUCCESS && over == 0;) Poll();
    RingPartners();
    return code;
  }

  static inline constinit thread_local Waiter* current = nullptr;

 protected:
  // The call has posted its messages, and did not finish at once.
  virtual void OnBlocked() {}
  // It has lasted long enough for bookkeeping not to matter.
  virtual void OnSettled() {}
  virtual Outlook Foresee() { return {.may_be_deaf = process.windows > 0}; }
  virtual Errand Describe() const { return {}; }

 private:
  void Consider();
  void Settle();
  void Publish();
  bool FarRanksWillRing(Clock::time_point now);
  Outlook FullOutlook();
  bool ShouldSpin(Clock::time_point now, const Outlook& outlook) const;
  Duration NapFor(Clock::time_point now, const Outlook& outlook) const;
  void Nap(Clock::time_point now);
  void Conclude();

  int polls_to_skip_ = 0;
  bool blocked_ = false;
  bool settled_ = false;
  bool published_ = false;
  bool dozing_ = false;  // other nodes have been told, since the last sign of life
  std::optional<Clock::time_point> heard_at_;  // when the home confirmed that to this node
  std::optional<Clock::time_point> start_;
  std::optional<Bell::Token> armed_;
  Clock::time_point last_sign_;  // of life: the start, a ring, or work that MPI did
  Duration full_nap_{};          // the last nap, if no ring cut it short
  Duration cpu_at_wake_;
  std::optional<Duration> idle_at_first_nap_;
};

}  // namespace lull::wait
