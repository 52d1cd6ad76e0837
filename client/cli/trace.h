// `lull trace`: a named job's timeline, in the Trace Event Format.
#pragma once

#include "cli/named_job.h"

namespace lull::cli {

// Each member is a thread. Tasks that it took and ended together are one slice, and those that
// overlap go on further threads.
void WriteTrace(const NamedJob& job);

}  // namespace lull::cli
