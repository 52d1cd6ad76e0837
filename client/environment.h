// What the process's surroundings say.
#pragma once

#include <chrono>
#include <filesystem>

#include "wire/whereabouts.h"

namespace lull {

// How long to wait for a lost broker. Throws a Fault if the variable for it is bad.
std::chrono::duration<double> ReconnectPatience();

// Where Lull is installed: the parent of the folder that holds the running library or command.
std::filesystem::path InstallPrefix();

}  // namespace lull
