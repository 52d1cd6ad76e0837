#include "process.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include <fstream>

#include "wire/node_identity.h"

namespace lull {
namespace {

std::string Contents(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

}  // namespace

Fd OpenProcess(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

uint64_t BirthOf(pid_t pid) {
  constexpr size_t kStartTime = 20;  // among the fields after the command's name
  const std::string status = Contents(fmt::format("/proc/{}/stat", pid));
  const std::vector<std::string> fields = absl::StrSplit(status.substr(status.rfind(')') + 1), ' ');
  if (fields.size() <= kStartTime) return 0;
  const std::string& start = fields[kStartTime];
  return XXH3_64bits_withSeed(start.data(), start.size(), NodeIdentity());
}

}  // namespace lull
