// Members' processes.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "wire/fd.h"

namespace lull {

// Readable once the process has ended. Empty if it has already, or is in a pid namespace that we
// cannot see. Both functions throw a Fault if we lack the descriptors or the memory to tell.
Fd OpenProcess(pid_t pid);

// Tells the process from every other that has had or will have its pid, on any node. Zero if
// unknown.
uint64_t BirthOf(pid_t pid);

}  // namespace lull
