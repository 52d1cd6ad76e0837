#include "exec/find_program.h"

#include <unistd.h>

#include <sstream>

#include "wire/whereabouts.h"

namespace lull::exec {

FoundProgram FindProgram(const std::string& name, const char* more_folders) {
  const bool searches = name.find('/') == std::string::npos;
  const std::string path = Environment("PATH", "/bin:/usr/bin");
  std::istringstream folders(searches ? path + more_folders + ":" : ":");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path file = std::filesystem::path(folder) / name;
    if (access(file.c_str(), X_OK) == 0 && is_regular_file(file)) return {file};
  }
  if (access(name.c_str(), F_OK) != 0) return {.problem = "there is no such program"};
  return {.problem = searches && access(name.c_str(), X_OK) == 0
                         ? "it is not in PATH; put ./ before it"
                         : "it is not an executable file"};
}

}  // namespace lull::exec
