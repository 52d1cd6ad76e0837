// The broker's unary calls, as the command uses them.
#pragma once

#include <optional>

#include "lull/v1/status.pb.h"

namespace lull::cli {

// Empty if no broker is running and none was named. Throws a Fault if the broker does not answer.
std::optional<v1::StatusReply> FetchStatus(const v1::StatusRequest& request);

}  // namespace lull::cli
