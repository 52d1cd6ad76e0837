// Protobuf messages as JSON, with the fields' own names.
#pragma once

#include <google/protobuf/message.h>

#include <string>

namespace lull::cli {

// Indented, and with the fields that are zero.
std::string AsJson(const google::protobuf::Message& message);

// With neither, and no line end.
std::string AsJsonLine(const google::protobuf::Message& message);

}  // namespace lull::cli
