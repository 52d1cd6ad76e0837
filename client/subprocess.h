// Running a helper program.
#pragma once

#include <string>
#include <vector>

#include "wire/fd.h"

namespace lull {

struct Pipe {
  Pipe();

  Fd in;
  Fd out;
};

// The null-terminated array that exec wants.
std::vector<char*> Pointers(std::vector<std::string>& strings);

// Runs a command, and returns what it writes to standard output and error until it closes them.
// Its environment is `environment` and our LD_LIBRARY_PATH. Throws a Fault if it cannot start.
std::string OutputOf(std::vector<std::string> command, std::vector<std::string> environment);

}  // namespace lull
