#include "available_memory.h"

#include <absl/strings/str_split.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace lull {
namespace {

namespace fs = std::filesystem;

// The libraries, and the stacks of gRPC's threads and ours.
constexpr uint64_t kOwnAddressSpace = 192 << 20;

// The limit of each group above ours holds for us too.
uint64_t LimitOfGroup(const fs::path& root, fs::path group, const char* file) {
  uint64_t least = UINT64_MAX;
  for (;; group = group.parent_path()) {
    if (uint64_t limit = 0; std::ifstream(root / group / file) >> limit) {
      least = std::min(least, limit);
    }
    if (group.empty()) return least;
  }
}

}  // namespace

uint64_t AvailableMemory() {
  uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    bytes = std::min(bytes, limit.rlim_cur - std::min(kOwnAddressSpace, limit.rlim_cur / 8 * 7));
  }
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    const fs::path group = fs::path(fields.back()).relative_path();
    if (fields.at(1).empty()) {  // version 2
      bytes = std::min(bytes, LimitOfGroup("/sys/fs/cgroup", group, "memory.max"));
    } else if (fields[1] == "memory") {
      bytes =
          std::min(bytes, LimitOfGroup("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

}  // namespace lull
