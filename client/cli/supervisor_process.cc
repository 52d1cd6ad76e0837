#include "cli/supervisor_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <chrono>
#include <cstring>
#include <fstream>

#include "cli/readable.h"
#include "cli/signals.h"
#include "subprocess.h"

namespace lull::cli {
namespace {

// Without "lull" in it, so that we survive `pkill -9 lull` and can kill the task.
constexpr std::string_view kProcessName = "task-supervisor";
// How long killed processes get to exit, before /proc is searched for more.
constexpr std::chrono::milliseconds kTimeToExit{10};
// Bounds the wait for what SIGKILL does not end: another user's process, or one stuck in I/O.
constexpr int kMostKillRounds = 200;

// Sets both the name and the command line that ps and pkill see.
void Rename() {
  prctl(PR_SET_NAME, std::string(kProcessName).c_str());
  std::ifstream file("/proc/self/cmdline");
  const std::string line(std::istreambuf_iterator<char>(file), {});
  char* const arguments = program_invocation_name;
  // The two differ if we were started through the dynamic loader.
  if (line.empty() || std::strcmp(line.c_str(), arguments) != 0) return;
  std::memset(arguments, 0, line.size());
  kProcessName.copy(arguments, line.size() - 1);
}

// So that whoever reads the output of `lull work` does not wait for us. Tasks inherit this input.
void CloseStandardStreams() {
  const int input = open("/dev/null", O_RDONLY);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(input, stream);
  if (input > STDERR_FILENO) close(input);
}

// posix_spawn cannot have the child end with its parent. Sets `error` if the program cannot be run.
pid_t Spawn(char* const* words, int output, int errors, volatile int& error) {
  const sigset_t none{};
  const pid_t pid = vfork();
  if (pid != 0) return pid;
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(words[0], words);
  error = errno;
  _exit(1);
}

// Signals go to whole process groups, because a fork cannot slip past that. A task starts in a
// session of its own, so none of its groups has a process that is not the task's.
class SupervisorProcess {
 public:
  SupervisorProcess(SupervisorSocket socket, ProcessTable& processes)
      : socket_(std::move(socket)), processes_(processes) {}

  void Run() {
    try {
      while (Step()) {
      }
    } catch (const std::exception&) {
      // The slot sees the socket close, and gives the task back.
    }
    if (HasTask()) Kill();
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool HasTask() const { return command_ > 0; }

  // False once the socket has closed.
  bool Step() {
    const auto ready = AwaitReadable({child_exits_.fd(), socket_.fd()});
    if (ready[0]) child_exits_.Take();
    if (ready[1]) {
      Launch launch;
      const std::optional<Instruction> instruction = socket_.ReceiveInstruction(launch);
      if (!instruction) return false;
      Follow(*instruction, launch);
    }
    const bool any_left = Reap();
    if (HasTask() && !any_left) {
      SendLastReport();
    } else if (HasTask() && command_reaped_ && !std::exchange(exit_reported_, true)) {
      socket_.Send(report_);
    }
    return true;
  }

  void Follow(Instruction instruction, Launch& launch) {
    if (instruction == Instruction::kStop) stopped_ = true;
    if (instruction == Instruction::kContinue) stopped_ = false;
    if (instruction != Instruction::kStart && !HasTask()) return;
    switch (instruction) {
      case Instruction::kStart:
        return Start(launch);
      case Instruction::kStop:
        return Stop();
      case Instruction::kContinue:
        return Continue();
      case Instruction::kTerminate:
        for (const pid_t group : Groups()) kill(-group, SIGTERM);
        return;
      case Instruction::kKill:
        Kill();
        return SendLastReport();
      case Instruction::kRelease:
        return SendLastReport();
    }
  }

  void Start(Launch& launch) {
    // What an earlier task has left running must not pass for this task's.
    const bool alone = !Reap() || BecomeSuccessor();
    volatile int exec_error = 0;
    command_ =
        alone ? Spawn(Pointers(launch.command).data(), *launch.output, *launch.errors, exec_error)
              : -1;
    const int fork_error = HasTask() ? 0 : errno;
    report_ = {.supervisor = getpid(), .fork_error = fork_error, .exec_error = exec_error};
    command_reaped_ = false;
    exit_reported_ = false;
    if (!HasTask()) return SendLastReport();
    if (stopped_) Stop();
  }

  // Forks, and returns in the child. The parent exits, which hands its other children to init.
  static bool BecomeSuccessor() {
    const pid_t pid = fork();
    if (pid < 0) return false;
    if (pid > 0) _exit(0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return true;
  }

  void Stop() {
    // Until it is stopped, a process can start another group.
    for (bool found_more = true; std::exchange(found_more, false);) {
      for (const pid_t group : Groups()) {
        kill(-group, SIGSTOP);
        if (stopped_groups_.insert(group).second) found_more = true;
      }
    }
  }

  void Continue() {
    for (const pid_t group : std::exchange(stopped_groups_, {})) kill(-group, SIGCONT);
  }

  void Kill() {
    for (int round = 0; round < kMostKillRounds; ++round) {
      for (const pid_t group : Groups()) kill(-group, SIGKILL);
      if (AwaitNoneLeft()) return;
    }
  }

  std::set<pid_t> Groups() const {
    std::set<pid_t> groups = processes_.GroupsOfDescendants();
    if (groups.empty()) groups = {command_};  // the only one that is known without /proc
    return groups;
  }

  // False if some process is still there after kTimeToExit.
  bool AwaitNoneLeft() {
    for (const Clock::time_point end = Clock::now() + kTimeToExit; Reap();) {
      const std::chrono::duration<double> left = end - Clock::now();
      if (left.count() <= 0) return false;
      if (AwaitReadable({child_exits_.fd()}, left.count())[0]) child_exits_.Take();
    }
    return true;
  }

  // Collects the children that have exited. True if any is left, and only then is any descendant.
  bool Reap() {
    for (int status = 0;;) {
      const pid_t pid = waitpid(-1, &status, WNOHANG);
      if (pid <= 0) return pid == 0;
      if (pid != command_ || command_reaped_) continue;
      command_reaped_ = true;
      report_.status = status;
    }
  }

  void SendLastReport() {
    Continue();  // the task may have ended just as it was stopped
    command_ = 0;
    report_.last = 1;
    socket_.Send(report_);
  }

  const SupervisorSocket socket_;
  ProcessTable& processes_;
  const Signals child_exits_{SIGCHLD};
  pid_t command_ = 0;  // the task's first process, from its start until the last report
  bool command_reaped_ = false;
  bool exit_reported_ = false;
  Report report_;
  bool stopped_ = false;
  std::set<pid_t> stopped_groups_;
};

}  // namespace

void Supervise(SupervisorSocket socket, ProcessTable& processes) {
  try {
    setsid();  // out of reach of a signal to the process group of `lull work`
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    CloseStandardStreams();
    Rename();
    SupervisorProcess(std::move(socket), processes).Run();
    _exit(0);
  } catch (...) {
    _exit(1);  // the callers' frames are copies of those of `lull work`, and must not be unwound
  }
}

}  // namespace lull::cli
