// A status as text.
#pragma once

#include <string>

#include "lull/v1/status.pb.h"

namespace lull::cli {

std::string StatusForPeople(const v1::StatusReply& status);
std::string StatusAsJson(const v1::StatusReply& status);

}  // namespace lull::cli
