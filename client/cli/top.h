// `lull top`: the dashboard, kept up to date until the user quits.
#pragma once

#include <optional>

#include "cli/named_job.h"

namespace lull::cli {

// If standard output is no terminal, it is printed once.
void Top(const std::optional<NamedJob>& job);

}  // namespace lull::cli
