#include "process.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include <fstream>

#include "wire/fault.h"
#include "wire/node_identity.h"

namespace lull {
namespace {

// For after a failed call, whose failure may say nothing about the process.
void CheckResources(pid_t pid) {
  if (errno != EMFILE && errno != ENFILE && errno != ENOMEM) return;
  throw Fault(v1::CODE_SYSTEM, "the broker cannot watch process {}: {}; raise its `ulimit -n`", pid,
              SystemMessage());
}

}  // namespace

Fd OpenProcess(pid_t pid) {
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) CheckResources(pid);
  return process;
}

uint64_t BirthOf(pid_t pid) {
  constexpr size_t kStartTime = 20;  // among the fields after the command's name
  std::ifstream file(fmt::format("/proc/{}/stat", pid));
  if (!file) CheckResources(pid);
  std::string status;
  std::getline(file, status, '\0');
  const std::vector<std::string> fields = absl::StrSplit(status.substr(status.rfind(')') + 1), ' ');
  if (fields.size() <= kStartTime) return 0;
  const std::string& start = fields[kStartTime];
  return XXH3_64bits_withSeed(start.data(), start.size(), NodeIdentity());
}

}  // namespace lull
