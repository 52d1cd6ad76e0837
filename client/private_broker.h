// The broker that a client starts when the node has none: one for each user and allocation.
#pragma once

#include "lull/v1/invitation.pb.h"
#include "wire/fd.h"

namespace lull {

v1::Address PrivateBrokerAddress();

// As Dial. However many clients race, one broker starts.
Fd DialPrivateBroker(const v1::Address& address, bool start);

}  // namespace lull
