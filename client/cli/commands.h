// The subcommands of `lull`: their arguments and help, and which function each runs.
#pragma once

#include <string>
#include <vector>

namespace lull::cli {

// Returns the exit status, or throws a Fault.
int RunCommand(std::vector<std::string> arguments);

}  // namespace lull::cli
