// What the process's surroundings say.
#pragma once

#include <filesystem>

#include "wire/whereabouts.h"

namespace lull {

// Where Lull is installed: the parent of the folder that holds the running library or command.
std::filesystem::path InstallPrefix();

}  // namespace lull
