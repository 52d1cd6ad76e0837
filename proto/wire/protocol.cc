#include "wire/protocol.h"

#include <google/protobuf/unknown_field_set.h>

#include "wire/fault.h"

namespace lull {

void CheckUnderstood(const google::protobuf::Message& request) {
  using google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& parts = *request.GetReflection();
  if (const auto& unknown = parts.GetUnknownFields(request); !unknown.empty()) {
    throw Fault(v1::CODE_UNSUPPORTED,
                "the client is newer than the broker: lulld {} does not know field {} of {}; "
                "upgrade lulld",
                LULL_VERSION, unknown.field(0).number(),
                std::string(request.GetDescriptor()->full_name()));
  }
  std::vector<const FieldDescriptor*> fields;
  parts.ListFields(request, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->type() != FieldDescriptor::TYPE_MESSAGE) continue;
    if (!field->is_repeated()) {
      CheckUnderstood(parts.GetMessage(request, field));
      continue;
    }
    for (int at = 0; at < parts.FieldSize(request, field); ++at) {
      CheckUnderstood(parts.GetRepeatedMessage(request, field, at));
    }
  }
}

}  // namespace lull
