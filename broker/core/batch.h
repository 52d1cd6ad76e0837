// Tasks with consecutive ids and everything else in common, kept together so that each costs a few
// bytes and no allocation.
#pragma once

#include <absl/container/inlined_vector.h>

#include <string>
#include <string_view>

#include "wire/ids.h"

namespace lull {

struct Account;
struct Queue;

struct Task {
  enum Phase : uint8_t { kWaiting, kRunning, kEnded };

  uint32_t data_end = 0;
  MemberId holder = 0;    // while running
  uint16_t attempts = 0;  // how often it was handed out
  uint8_t deaths = 0;     // how many workers died holding it
  Phase phase = kWaiting;
};

// Where tasks come from, and so where their results go.
struct Origin {
  Account* account = nullptr;  // receives the results; null for a call
  Account* root = nullptr;     // submitted the first ancestor; null for a call
  MemberId caller = 0;         // for a call only
  TaskId parent = 0;
  uint64_t index = 0;  // of the first task, or of the ancestor that all descend from
};

struct Batch {
  uint32_t size() const { return static_cast<uint32_t>(tasks.size()); }
  uint64_t IndexOf(uint32_t at) const { return origin.index + (origin.parent == 0 ? at : 0); }
  std::string_view DataOf(uint32_t at) const {
    const uint32_t begin = at == 0 ? 0 : tasks[at - 1].data_end;
    return {data.data() + begin, tasks[at].data_end - begin};
  }

  TaskId first_id = 0;
  Queue* queue = nullptr;
  Origin origin;
  double priority = 0;
  uint64_t arrival = 0;  // orders batches of equal priority
  std::string data;
  absl::InlinedVector<Task, 2> tasks;
  uint32_t waiting = 0;
  uint32_t unfinished = 0;
  uint32_t cursor = 0;  // no task before it is waiting
};

// One task. It is valid until that task ends.
struct TaskRef {
  explicit operator bool() const { return batch != nullptr; }
  Task* operator->() const { return &batch->tasks[at]; }
  TaskId id() const { return batch->first_id + at; }

  Batch* batch = nullptr;
  uint32_t at = 0;
};

}  // namespace lull
