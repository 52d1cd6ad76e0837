// Lull's programs exit with the number of the error, so scripts can tell causes apart.
#pragma once

#include "lull/v1/member.pb.h"

namespace lull {

inline constexpr int kUnsuccessfulExitCode = 1;  // a task has failed or is unfinished
inline constexpr int kUsageExitCode = v1::CODE_INVALID;

}  // namespace lull
