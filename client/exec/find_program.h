// Looking a program up as a shell would.
#pragma once

#include <filesystem>
#include <string>

namespace lull::exec {

struct FoundProgram {
  std::filesystem::path path;
  const char* problem = nullptr;  // why there is none, to follow "cannot run NAME: "
};

// Searches PATH, with `more_folders` appended to it.
FoundProgram FindProgram(const std::string& name, const char* more_folders = "");

}  // namespace lull::exec
