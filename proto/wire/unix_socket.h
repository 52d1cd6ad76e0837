// The broker's socket, from either end.
#pragma once

#include <chrono>
#include <string>

#include "wire/whereabouts.h"

namespace lull {

// These two return an empty Fd and set errno if the kernel refuses. They throw a Fault if the path
// cannot name a socket.
Fd ConnectTo(const std::string& path, std::chrono::microseconds patience);  // for a full queue
Fd ListenOn(const std::string& path);

// True also for a listener whose queue is full.
bool IsListening(const std::string& path);

}  // namespace lull
