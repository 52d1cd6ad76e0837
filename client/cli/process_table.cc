#include "cli/process_table.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "wire/fault.h"
#include "wire/fd.h"

namespace lull::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMostProcesses = 1 << 22;  // that Linux allows

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
};

// Nothing if the folder is not that of a process, or no longer.
std::optional<Process> ReadProcess(const std::filesystem::path& folder) {
  Process process;
  if (!absl::SimpleAtoi(folder.filename().native(), &process.pid)) return std::nullopt;
  const Fd file(open((folder / "stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 256> line{};
  if (!file || read(*file, line.data(), line.size() - 1) <= 0) return std::nullopt;
  // The line is "pid (name) state parent group ...", and a name can have any characters.
  const char* rest = std::strrchr(line.data(), ')');
  if (rest == nullptr || std::sscanf(rest, ") %*c %d %d", &process.parent, &process.group) != 2) {
    return std::nullopt;
  }
  return process;
}

}  // namespace

// Starts as zeros. Only the pages that are used take memory.
struct ProcessTable::Shared {
  pthread_mutex_t mutex;      // guards the rest
  Clock::time_point read_at;  // when the reading began; zero unless it is complete
  size_t count;
  std::array<Process, kMostProcesses> processes;  // sorted by parent
};

ProcessTable::ProcessTable()
    : shared_(static_cast<Shared*>(mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  Checked(shared_ == MAP_FAILED ? -1 : 0, "map memory for the table of processes");
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&shared_->mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

ProcessTable::~ProcessTable() { munmap(shared_, sizeof(Shared)); }

std::set<pid_t> ProcessTable::GroupsOfDescendants() {
  std::error_code error;
  if (std::filesystem::read_symlink("/proc/self", error) != std::to_string(getpid())) return {};
  const Clock::time_point asked_at = Clock::now();
  if (pthread_mutex_lock(&shared_->mutex) == EOWNERDEAD) pthread_mutex_consistent(&shared_->mutex);
  const absl::Cleanup unlock = [this] { pthread_mutex_unlock(&shared_->mutex); };
  if (shared_->read_at <= asked_at) Read();

  const std::span processes(shared_->processes.data(), shared_->count);
  std::set<pid_t> groups;
  std::set<pid_t> seen{getpid()};  // a number that is reused during the reading can make a cycle
  for (std::vector<pid_t> parents{getpid()}; !parents.empty();) {
    const pid_t parent = parents.back();
    parents.pop_back();
    auto child = std::ranges::lower_bound(processes, parent, {}, &Process::parent);
    for (; child != processes.end() && child->parent == parent; ++child) {
      if (seen.insert(child->pid).second) parents.push_back(child->pid);
      // A process that is being reaped shows 0 or -1, which kill() would take for other targets.
      if (child->group > 1) groups.insert(child->group);
    }
  }
  return groups;
}

void ProcessTable::Read() {
  const Clock::time_point start = Clock::now();
  shared_->read_at = {};
  size_t count = 0;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    if (const auto process = ReadProcess(entry)) shared_->processes.at(count++) = *process;
  }
  std::ranges::sort(std::span(shared_->processes.data(), count), {}, &Process::parent);
  shared_->count = count;
  shared_->read_at = start;
}

}  // namespace lull::cli
