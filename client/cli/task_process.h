// Running the commands of `lull work`.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace lull::cli {

struct TaskEnd {
  enum Kind { kDone, kFailed, kInterrupted };

  Kind kind = kDone;
  std::string text;  // its standard output, or why it failed
};

// For any number of threads.
class TaskRunner {
 public:
  // `interruption` is a descriptor that becomes readable when all work must end.
  TaskRunner(std::optional<double> time_limit, int interruption)
      : time_limit_(time_limit), interruption_(interruption) {}

  // The command runs in a session of its own, with no input or terminal, and is killed if this
  // thread ends. Its standard error is passed on as it comes. Throws a Fault only if no task could
  // run now.
  TaskEnd Run(std::vector<std::string> command, size_t largest_output);

  // Stops the tasks and this process, as Ctrl-Z would, and returns when it is continued. That time
  // does not count towards their limit.
  void Suspend();

 private:
  using Clock = std::chrono::steady_clock;
  class Process;

  // By a clock that stands still while we are suspended.
  Clock::time_point Now();

  const std::optional<double> time_limit_;
  const int interruption_;
  std::mutex mutex_;
  std::set<pid_t> groups_;
  Clock::duration suspended_{};
};

}  // namespace lull::cli
