// `lull trace`: a named job's timeline, in the Trace Event Format.
#pragma once

#include "cli/inspector.h"

namespace lull::cli {

// Each member is a process. Tasks that it took and ended together are one slice, and those that
// overlap go on further threads.
void WriteTrace(Inspector& inspector);

}  // namespace lull::cli
