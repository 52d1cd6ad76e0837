// `lull wait`: sleeps until a named job has no rank and no unfinished task.
#pragma once

#include <optional>

#include "cli/named_job.h"

namespace lull::cli {

// Returns the exit status.
int Wait(const NamedJob& job, std::optional<double> seconds);

}  // namespace lull::cli
