// TCP sockets between daemons. None blocks, and each function throws a Fault on failure.
#pragma once

#include <chrono>

#include "lull/v1/member.pb.h"
#include "options.h"
#include "wire/fd.h"

namespace lull {

inline constexpr int kMaxAddresses = 16;

// A connection breaks after so long a silence, and its members then have as long to return. The
// kernel may count the silence twice: first idle, and then with bytes to send.
std::chrono::milliseconds SilenceOf(const v1::Home& home);

// Listens on `home`'s port, or else on a free one, and fills in the port and the addresses.
Fd ListenAt(v1::Home& home, const Options& options);

// The connection is still being made. `address` is in numbers.
Fd StartConnecting(const std::string& address, uint32_t port);

// Has the kernel notice a peer that is silent for `silence`, with no timer of ours.
void WatchForSilence(int socket, std::chrono::milliseconds silence);

}  // namespace lull
