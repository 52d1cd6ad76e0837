// How much memory the daemon may have.
#pragma once

#include <cstdint>

namespace lull {

// The least of the node's memory, the limits of our control groups, and what our rlimits leave.
uint64_t AvailableMemory();

}  // namespace lull
