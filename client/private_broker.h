// The broker that a client starts when the node has none: one for each user and allocation.
#pragma once

#include <functional>

#include "lull/v1/invitation.pb.h"
#include "wire/fd.h"

namespace lull {

v1::Address PrivateBrokerAddress();

// As Dial. However many clients race, one broker starts. `connect` gives an empty Fd if none
// listens.
Fd DialPrivateBroker(const v1::Address& address, bool start, const std::function<Fd()>& connect);

}  // namespace lull
