// What the daemon has to do with systemd. In a build without it, there is never a socket.
#pragma once

#include "wire/fd.h"

namespace lull {

// Empty unless systemd has passed exactly one listening Unix socket.
Fd SocketFromSystemd();

void TellSystemd(const char* state);

}  // namespace lull
