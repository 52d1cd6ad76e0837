// The node's processes, as read from /proc. Reading takes long on a busy node, and on Ctrl-C all
// supervisors ask at once, so the table is in shared memory and one reading serves all who wait.
#pragma once

#include <sys/types.h>

#include <set>

namespace lull::cli {

// For the process that makes it, and those forked from it afterwards.
class ProcessTable {
 public:
  // Throws a Fault on failure.
  ProcessTable();
  ProcessTable(const ProcessTable&) = delete;
  ProcessTable& operator=(const ProcessTable&) = delete;
  ~ProcessTable();

  // The process groups of the caller's descendants. It can miss a process that starts during the
  // call. Empty if /proc is not mounted, or belongs to another PID namespace.
  std::set<pid_t> GroupsOfDescendants();

 private:
  struct Shared;

  void Read();

  Shared* shared_;
};

}  // namespace lull::cli
