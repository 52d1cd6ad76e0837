// The version of member.proto, and what keeps two versions from misreading each other.
#pragma once

#include <google/protobuf/message.h>

namespace lull {

inline constexpr uint32_t kProtocol = 1;

// Throws a Fault if any part of `request` has a field that this version does not know, which
// Protobuf would otherwise pass over in silence.
void CheckUnderstood(const google::protobuf::Message& request);

}  // namespace lull
