// The broker's unary calls, as the command uses them. Each throws a Fault if it fails.
#pragma once

#include <optional>

#include "lull/v1/status.pb.h"

namespace lull::cli {

// Of one job, or of all. It has no daemon if no broker is running and none was named.
v1::StatusReply FetchStatus(std::optional<std::string> job);

v1::ListReply FetchJobs();
void RemoveJob(std::string job);

}  // namespace lull::cli
