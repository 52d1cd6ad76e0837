#include "wire/rules.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>

#include "wire/fault.h"
#include "wire/text.h"

namespace lull {

void CheckName(std::string_view noun, std::string_view name) {
  if (name.empty()) throw Fault(v1::CODE_INVALID, "the {} name is empty", noun);
  if (name.size() > kMaxNameSize) {
    throw Fault(v1::CODE_INVALID, "{} name of {} bytes is over the limit of {}; shorten it", noun,
                name.size(), kMaxNameSize);
  }
  if (!std::ranges::all_of(name, absl::ascii_isprint) && Printable(name) != name) {
    throw Fault(v1::CODE_INVALID, "{} name \"{}\" is not printable UTF-8 text", noun,
                Printable(name));
  }
}

void CheckSize(std::string_view noun, uint64_t size, uint64_t limit) {
  if (size <= limit) return;
  const bool look_alike = HumanBytes(size) == HumanBytes(limit);
  throw Fault(v1::CODE_TOO_LARGE,
              "{} of {} is over the limit of {}; split it, or raise lulld's --max-task-size", noun,
              look_alike ? Counted(size, "byte") : HumanBytes(size), HumanBytes(limit));
}

void CheckNumber(std::string_view noun, double number) {
  if (std::isnan(number)) throw Fault(v1::CODE_INVALID, "the {} is not a number (NaN)", noun);
}

void CheckSeconds(double seconds) {
  if (seconds >= 0) return;
  throw Fault(v1::CODE_INVALID,
              "cannot wait for {} seconds; give 0 to look, a time, or LULL_FOREVER", seconds);
}

void CheckAttempts(int64_t attempts) {
  if (attempts >= 1 && attempts <= kMaxAttempts) return;
  throw Fault(v1::CODE_INVALID, "a queue allows 1 to {} attempts, not {}", kMaxAttempts, attempts);
}

void CheckQueueCount(size_t count) {
  if (count >= 1 && count <= kMaxQueuesInTake) return;
  throw Fault(v1::CODE_INVALID, "a take lists 1 to {} queues, not {}", kMaxQueuesInTake, count);
}

void RefuseUnheldTask(uint64_t id) {
  throw Fault(v1::CODE_INVALID,
              "task {} is not held by this member; it was never taken, or has been ended already",
              id);
}

void RefuseClosedQueue(std::string_view queue) {
  throw Fault(v1::CODE_CLOSED, "this member has closed queue \"{}\" and cannot submit to it",
              queue);
}

}  // namespace lull
