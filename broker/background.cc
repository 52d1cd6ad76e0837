#include "background.h"

#include <fcntl.h>
#include <sched.h>

#include <cstring>

#include "wire/fault.h"
#include "wire/fd.h"
#include "wire/text.h"

namespace lull {

void LeaveParent() {
  if (Checked(fork(), "fork") != 0) _exit(0);
  setsid();
  // A launcher waits until every copy of its pipes is closed.
  closefrom(STDERR_FILENO + 1);
  const Fd null(Checked(open("/dev/null", O_RDWR), "open /dev/null"));
  dup2(*null, STDIN_FILENO);
  dup2(*null, STDOUT_FILENO);
  Checked(chdir("/"), "change to /");
  cpu_set_t all_cores;
  std::memset(&all_cores, 0xff, sizeof all_cores);
  sched_setaffinity(0, sizeof all_cores, &all_cores);  // the kernel keeps it within our cpuset
}

void LeaveStandardError(const std::string& log_path) {
  const Fd log(Checked(open(log_path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600),
                       "open " + Printable(log_path)));
  dup2(*log, STDERR_FILENO);
}

}  // namespace lull
