#include "cli/supervisor.h"

#include <sys/wait.h>

#include "cli/supervisor_process.h"
#include "signals_blocked.h"

namespace lull::cli {

std::deque<Supervisor> Supervisor::StartMany(int count, const rlimit& descriptor_limit) {
  ProcessTable processes;
  std::deque<Supervisor> supervisors;
  for (int slot = 0; slot < count; ++slot) {
    auto [ours, theirs] = SupervisorSocket::Pair();
    const SignalsBlocked blocked;
    const pid_t pid = fork();
    if (pid < 0) throw CannotStart("a process", errno);
    if (pid == 0) {
      // A supervisor learns of our death only if nobody else has our end of its socket.
      ours.Close();
      for (Supervisor& other : supervisors) other.socket_.Close();
      setrlimit(RLIMIT_NOFILE, &descriptor_limit);
      Supervise(std::move(theirs), processes);
    }
    supervisors.emplace_back(pid, std::move(ours));
  }
  return supervisors;
}

Supervisor::~Supervisor() {
  socket_.Close();
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Supervisor::Start(const Launch& launch) {
  const std::lock_guard lock(send_mutex_);
  socket_.Send(launch);
}

void Supervisor::Send(Instruction instruction) {
  const std::lock_guard lock(send_mutex_);
  socket_.Send(instruction);
}

Report Supervisor::Receive() {
  const std::optional<Report> report = socket_.ReceiveReport();
  if (!report) {
    throw Fault(v1::CODE_SYSTEM,
                "the task-supervisor process of a slot has died; end what its task has left "
                "running, and run lull work again");
  }
  pid_ = report->supervisor;  // it may have forked a successor
  return *report;
}

Fault CannotStart(std::string_view what, int error) {
  return {v1::CODE_SYSTEM,
          "cannot start {}: {}; use fewer --slots, or raise the limit on processes and threads "
          "(ulimit -u) or on memory",
          what, SystemMessage(error)};
}

}  // namespace lull::cli
