// A status as text.
#pragma once

#include <string>

#include "lull/v1/status.pb.h"

namespace lull::cli {

std::string StatusForPeople(const v1::StatusReply& status);
std::string JobsForPeople(const v1::ListReply& list);
std::string AsJson(const google::protobuf::Message& message);

}  // namespace lull::cli
