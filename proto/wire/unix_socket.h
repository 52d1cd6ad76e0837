// The broker's socket, from either end.
#pragma once

#include <sys/socket.h>

#include <string>

#include "wire/fd.h"

namespace lull {

inline constexpr char kSystemSocket[] = "/run/lull.sock";

// These two return an empty Fd and set errno if the kernel refuses. They throw a Fault if the path
// cannot name a socket.
Fd ConnectTo(const std::string& path);
Fd ListenOn(const std::string& path);

bool HasHungUp(int socket);

// Who is at the other end, according to the kernel.
ucred PeerOf(const Fd& socket);

}  // namespace lull
