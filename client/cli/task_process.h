// Running one task of `lull work`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lull::cli {

struct TaskLimits {
  std::optional<double> seconds;
  size_t output_bytes = 0;
  int interruption = -1;  // a descriptor that becomes readable when all work must stop
};

struct TaskEnd {
  enum Kind { kDone, kFailed, kInterrupted };

  Kind kind = kDone;
  std::string text;  // its standard output, or why it failed
};

// The command runs in a process group of its own, with no input, and is killed if this thread ends.
// Its standard error is passed on as it comes. Throws a Fault only if no task could run now.
TaskEnd RunTask(std::vector<std::string> command, const TaskLimits& limits);

}  // namespace lull::cli
