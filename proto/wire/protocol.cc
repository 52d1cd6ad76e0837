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

void GuardLaunch(v1::Join& join) {
  if (!join.has_launch()) return;
  const v1::Join::Launch launch = join.launch();
  *join.mutable_launch_from_1() = launch;
}

void UnguardLaunch(v1::Join& join) {
  if (!join.has_launch_from_1()) return;
  const v1::Join::Launch launch = join.launch_from_1();
  *join.mutable_launch() = launch;
}

bool IsRefusalOfVersion0(const v1::Reply& reply) {
  return reply.message() == "the first request must join a job";
}

}  // namespace lull
