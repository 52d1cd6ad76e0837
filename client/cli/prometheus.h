// The status in Prometheus's text format.
#pragma once

#include "lull/v1/status.pb.h"

namespace lull::cli {

std::string AsPrometheus(const v1::StatusReply& status);

}  // namespace lull::cli
