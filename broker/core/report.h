// A job as the status RPC shows it.
#pragma once

#include "core/job.h"
#include "lull/v1/status.pb.h"

namespace lull {

// Its cost does not depend on the number of tasks.
v1::JobStatus Report(const Job& job, Instant now);

// Changes a report to what it would be if all members had just died.
void PresumeDead(const Ledger& ledger, v1::JobStatus& status);

}  // namespace lull
