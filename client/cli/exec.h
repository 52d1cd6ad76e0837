// `lull exec`: runs a program with the drop-in that fits its MPI.
#pragma once

#include <string>
#include <vector>

namespace lull::cli {

// Replaces this process. `mpi` is "openmpi", "mpich", or empty to find out. Throws a Fault if the
// program cannot be run, or cannot be served.
[[noreturn]] void ExecWithDropIn(std::vector<std::string> command, const std::string& mpi);

}  // namespace lull::cli
