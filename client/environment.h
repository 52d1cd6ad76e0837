// What the process's surroundings say.
#pragma once

#include <sys/utsname.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace lull {

// An empty variable counts as unset.
inline std::string Environment(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

inline std::string HostName() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

// Where Lull is installed: the parent of the folder that holds the running library or command.
std::filesystem::path InstallPrefix();

}  // namespace lull
