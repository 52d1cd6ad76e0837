#include "cli/json.h"

#include <google/protobuf/util/json_util.h>

namespace lull::cli {
namespace {

std::string Print(const google::protobuf::Message& message, bool in_full) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = in_full;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = in_full;
#else
  options.always_print_primitive_fields = in_full;
#endif
  options.preserve_proto_field_names = true;
  std::string json;
  std::ignore = google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

}  // namespace

std::string AsJson(const google::protobuf::Message& message) { return Print(message, true); }

std::string AsJsonLine(const google::protobuf::Message& message) { return Print(message, false); }

}  // namespace lull::cli
