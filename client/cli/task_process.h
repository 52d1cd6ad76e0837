// Running the commands of `lull work`.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cli/supervisor.h"

namespace lull::cli {

struct TaskEnd {
  enum Kind { kDone, kFailed, kInterrupted };

  Kind kind = kDone;
  std::string text;  // its standard output, or why it failed
};

// For one thread in each slot, and any other that suspends.
class TaskRunner {
 public:
  // There is a supervisor for each slot. `interruption` is a descriptor that becomes readable when
  // all work must end.
  TaskRunner(std::deque<Supervisor>& supervisors, std::optional<double> time_limit,
             int interruption)
      : supervisors_(supervisors), time_limit_(time_limit), interruption_(interruption) {}

  // The command runs in a session of its own, with no input or terminal. Its standard error is
  // passed on as it comes. If it is cut short, or we die, all that it has started is killed; if it
  // ends by itself, that is left running. Throws only for what is not the task's fault.
  TaskEnd Run(int slot, std::vector<std::string> command, size_t largest_output);

  // Stops the tasks and this process, as Ctrl-Z would, and returns when it is continued. That time
  // does not count towards their limit.
  void Suspend();

 private:
  using Clock = std::chrono::steady_clock;
  class Process;

  // By a clock that stands still while we are suspended.
  Clock::time_point Now();

  std::deque<Supervisor>& supervisors_;
  const std::optional<double> time_limit_;
  const int interruption_;
  std::mutex mutex_;
  Clock::duration suspended_{};
};

}  // namespace lull::cli
