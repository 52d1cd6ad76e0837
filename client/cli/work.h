// `lull work`: runs a command for each task of a queue. Each slot is a thread and a guest, and has
// a supervisor process.
#pragma once

#include <optional>
#include <vector>

#include "cli/named_job.h"

namespace lull::cli {

struct WorkOrder {
  std::string queue;
  std::vector<std::string> command;  // each {} stands for the task, which is otherwise appended
  int slots = 1;
  std::optional<double> time_limit;
};

int UsableCores();

// Returns when the queue has ended. On a signal it gives its tasks back, and dies of that signal.
void Work(const NamedJob& job, WorkOrder order);

}  // namespace lull::cli
