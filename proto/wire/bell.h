// How one process sleeps until another has something for it. A bell lies in shared memory.
//
// The sleeper arms it, looks once more for what it wants, and sleeps. The other side makes its
// change and rings, which costs a fence and a load unless the bell is armed. Any number of threads
// may sleep on one bell, and nobody needs to disarm it.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

namespace lull {

class Bell {
 public:
  using Token = uint32_t;

  Token Arm() { return word_.fetch_or(kArmed) | kArmed; }

  // Returns early for a ring since Arm, or for a signal. True means that it has rung.
  bool Sleep(Token token, std::chrono::nanoseconds longest) {
    const timespec timeout{longest.count() / std::nano::den, longest.count() % std::nano::den};
    syscall(SYS_futex, &word_, FUTEX_WAIT, token, &timeout);
    return word_.load() != token;
  }

  void Ring() {
    Fence();
    RingFenced();
  }

  // For ringing many bells after one Fence.
  static void Fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
  bool armed() const { return (word_.load(std::memory_order_relaxed) & kArmed) != 0; }
  void RingFenced() {
    if (Silence()) syscall(SYS_futex, &word_, FUTEX_WAKE, INT_MAX);
  }

  // Disarms it. True means that it was armed, and that the caller must wake the sleeper.
  bool Silence() {
    uint32_t word = word_.load(std::memory_order_relaxed);
    return (word & kArmed) != 0 && word_.compare_exchange_strong(word, word + 1);
  }

 private:
  static constexpr uint32_t kArmed = 1;

  std::atomic<uint32_t> word_ = 0;  // the other bits count rings
};

// How long to spin before sleeping. It must outlast a peer's wake-up while traffic is dense, or
// both sides fall asleep on every exchange; and it is pure waste while traffic is sparse.
class SpinTime {
 public:
  using Duration = std::chrono::nanoseconds;

  constexpr SpinTime(Duration shortest, Duration longest)
      : shortest_(shortest), longest_(longest), current_(shortest) {}

  Duration get() const { return current_; }

  void Learn(Duration waited) {
    current_ = std::clamp(waited < longest_ ? std::max(current_, 2 * waited) : current_ / 2,
                          shortest_, longest_);
  }

 private:
  Duration shortest_;
  Duration longest_;
  Duration current_;
};

}  // namespace lull
