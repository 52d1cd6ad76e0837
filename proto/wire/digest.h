// How a named job knows a task again, without keeping it. Journals depend on this.
#pragma once

#include <xxhash.h>

#include <string_view>

namespace lull {

inline uint64_t DigestOf(std::string_view task) { return XXH3_64bits(task.data(), task.size()); }

}  // namespace lull
