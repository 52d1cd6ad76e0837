// The broker's unary calls. Each throws a Fault on failure.
#pragma once

#include "cli/named_job.h"
#include "lull/v1/status.pb.h"

namespace lull::cli {

// With the jobs of the user's brokers for folders. It has no daemon if none is running.
v1::StatusReply FetchStatus();
// Of one job, running or stored.
v1::StatusReply FetchStatus(const NamedJob& job);

v1::ListReply FetchJobs();
void RemoveJob(const NamedJob& job);

}  // namespace lull::cli
