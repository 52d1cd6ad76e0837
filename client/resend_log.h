// The updates that a member has sent and its broker is not known to have stored. After a restart
// they are all sent again, and their numbers let the broker apply each once.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "lull/v1/member.pb.h"

namespace lull {

class ResendLog {
 public:
  // Numbers the request's updates, which have about `update_bytes`, and returns it as bytes. Those
  // live until the next call or confirmation.
  const std::string& Add(v1::Request& request, size_t update_bytes);

  // The broker has stored everything.
  void ConfirmAll();
  // It has answered a pace, so it has stored all that came before the one before.
  void ConfirmPace();

  // The messages to send again, without their waits.
  std::deque<std::string> Unconfirmed() const;
  // The last request that was added, without its updates. No confirmation may have come since.
  v1::Request LastWait() const;

  // Frees the buffers that are kept for speed.
  void Trim();

  bool empty() const { return messages_.empty(); }
  uint64_t bytes() const { return paced_bytes_ + unpaced_bytes_; }
  uint64_t unpaced_bytes() const { return unpaced_bytes_; }

 private:
  void Drop(size_t count);

  uint64_t sequence_ = 0;
  std::deque<std::string> messages_;
  size_t paced_ = 0;  // how many of them went before the last pace
  uint64_t paced_bytes_ = 0;
  uint64_t unpaced_bytes_ = 0;
  std::string without_updates_;  // the last message that had none
  const std::string* last_ = nullptr;
  std::vector<std::string> spare_;  // large buffers, whose pages are dear to get anew
};

}  // namespace lull
