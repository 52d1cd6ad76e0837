// The broker's unary calls. Each throws a Fault on failure.
#pragma once

#include "cli/named_job.h"
#include "lull/v1/status.pb.h"
#include "wire/fault.h"

namespace grpc {
class Status;
}

namespace lull::cli {

// With the jobs of the user's brokers for folders. It has no daemon if none is running.
v1::StatusReply FetchStatus();
// Of one job, running or stored.
v1::StatusReply FetchStatus(const NamedJob& job);
// The same, for a caller that holds an Inspector of the job and relies on the counts.
v1::JobStatus FetchJob(const NamedJob& job);

v1::ListReply FetchJobs();
void RemoveJob(const NamedJob& job);

// What to throw when a call has failed.
Fault CallFailure(const v1::Address& broker, const grpc::Status& status);

}  // namespace lull::cli
