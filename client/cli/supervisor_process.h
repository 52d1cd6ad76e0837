// The inside of a supervisor: the process that starts the tasks of one slot of `lull work`. It is a
// subreaper, so all that a task starts remains its descendant, even after setsid or a double fork.
#pragma once

#include "cli/process_table.h"
#include "cli/supervisor_socket.h"

namespace lull::cli {

// For a newly forked process with all signals blocked. It follows the instructions from `socket`.
// When that closes, it kills the processes of a task that is still running, and exits.
[[noreturn]] void Supervise(SupervisorSocket socket, ProcessTable& processes);

}  // namespace lull::cli
