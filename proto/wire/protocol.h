// The version of member.proto, and what keeps two versions from misreading each other.
#pragma once

#include <google/protobuf/message.h>

#include "lull/v1/member.pb.h"

namespace lull {

inline constexpr uint32_t kProtocol = 1;

// Throws a Fault if any part of `request` has a field that this version does not know, which
// Protobuf would otherwise pass over in silence.
void CheckUnderstood(const google::protobuf::Message& request);

// A client cannot know its broker's version before it joins, and a launch changes the job. So it
// sends one in a form that version 0 refuses, and the broker turns that back.
void GuardLaunch(v1::Join& join);
void UnguardLaunch(v1::Join& join);
bool IsRefusalOfVersion0(const v1::Reply& reply);

}  // namespace lull
