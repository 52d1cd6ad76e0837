// What makes an argument valid. The client checks at once, and the broker again, since it trusts no
// client. Each check throws a Fault.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lull {

inline constexpr size_t kMaxNameSize = 255;
inline constexpr size_t kMaxQueuesInTake = 1024;
inline constexpr uint32_t kMaxAttempts = 100;
// A wait at least this long, about 30 years, has no deadline.
inline constexpr double kForeverSeconds = 1e9;

// The most that --max-task-size can be.
inline constexpr uint64_t kLargestTaskLimit = 256 << 20;

// A task's children travel in one message with its result, so that they take effect together.
constexpr uint64_t MaxOffspringSize(uint64_t max_task_size) {
  return 2 * max_task_size + (16 << 20);
}
constexpr uint64_t MaxMessageSize(uint64_t max_task_size) {
  return MaxOffspringSize(max_task_size) + max_task_size + (4 << 20);
}

// `noun` says what is checked: "queue", "task", "priority".
void CheckName(std::string_view noun, std::string_view name);
void CheckSize(std::string_view noun, uint64_t size, uint64_t limit);
void CheckNumber(std::string_view noun, double number);
void CheckSeconds(double seconds);
void CheckAttempts(int64_t attempts);
void CheckQueueCount(size_t count);
[[noreturn]] void RefuseUnheldTask(uint64_t id);
[[noreturn]] void RefuseClosedQueue(std::string_view queue);

}  // namespace lull
