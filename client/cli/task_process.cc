#include "cli/task_process.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "cli/readable.h"
#include "subprocess.h"
#include "wire/fault.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

constexpr size_t kErrorBytesKept = 2000;
constexpr std::chrono::seconds kTimeToEnd{2};  // between SIGTERM and SIGKILL
// A scheduler signals all processes at once, and the task may be gone before we have seen ours.
constexpr double kSecondsForOwnSignal = 0.2;

// posix_spawn cannot have the child end with its parent. Sets `error` if the program cannot be run.
pid_t Spawn(char* const* words, int output, int errors, volatile int& error) {
  static const Fd no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const sigset_t none{};
  const pid_t pid = vfork();
  if (pid != 0) return pid;
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(*no_input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(words[0], words);
  error = errno;
  _exit(1);
}

}  // namespace

class TaskRunner::Process {
 public:
  Process(TaskRunner& runner, pid_t pid, Fd output, Fd errors)
      : runner_(runner),
        pid_(pid),
        sources_{std::move(output), std::move(errors),
                 Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)))} {
    const std::lock_guard lock(runner_.mutex_);
    runner_.groups_.insert(pid);
  }

  // Reads until the process has ended and its pipes are closed. Otherwise says why not.
  std::optional<TaskEnd> Await(size_t largest_output) {
    const std::optional<double> limit = runner_.time_limit_;
    for (const Clock::time_point start = runner_.Now(); !Over();) {
      const double left =
          limit.value_or(1e9) - std::chrono::duration<double>(runner_.Now() - start).count();
      if (left <= 0) return Failure(fmt::format("ran over the time limit of {} s", *limit));
      if (!Step(left, runner_.interruption_)) return TaskEnd{TaskEnd::kInterrupted, ""};
      if (output_.size() > largest_output) {
        return Failure(fmt::format("printed more than the limit of {} for a result",
                                   HumanBytes(largest_output)));
      }
    }
    return std::nullopt;
  }

  // A wrapper script dies at once, but what it started has the pipes too, and so gets its time.
  void Kill() {
    kill(-pid_, SIGTERM);
    for (const Clock::time_point end = Clock::now() + kTimeToEnd; !Over() && Clock::now() < end;) {
      Step(std::chrono::duration<double>(end - Clock::now()).count(), -1);
      output_.clear();
    }
    kill(-pid_, SIGKILL);
    Reap();
  }

  TaskEnd Judge() {
    const int status = Reap();
    if (status == 0) return {TaskEnd::kDone, std::move(output_)};
    // A shell gives 128 plus the signal that ended its command.
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    const bool told_to_stop = signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
    if (told_to_stop && AwaitReadable({runner_.interruption_}, kSecondsForOwnSignal)[0]) {
      return {TaskEnd::kInterrupted, ""};
    }
    return Failure(WIFSIGNALED(status)
                       ? fmt::format("killed by signal {} ({})", signal, strsignal(signal))
                       : fmt::format("exit status {}", WEXITSTATUS(status)));
  }

 private:
  enum Source { kOutput, kErrors, kExit };

  bool Over() const { return !sources_[kOutput] && !sources_[kErrors] && !sources_[kExit]; }

  // False if interrupted.
  bool Step(double seconds, int interruption) {
    const auto ready = AwaitReadable(
        {*sources_[kOutput], *sources_[kErrors], *sources_[kExit], interruption}, seconds);
    for (const Source source : {kOutput, kErrors}) {
      if (ready[source]) Read(source);
    }
    if (ready[kExit]) sources_[kExit] = Fd();
    return !ready[kExit + 1];
  }

  void Read(Source source) {
    std::array<char, 1 << 16> block;
    const ssize_t size = read(*sources_[source], block.data(), block.size());
    if (size <= 0) {
      sources_[source] = Fd();
    } else if (source == kOutput) {
      output_.append(block.data(), size);
    } else {
      std::fwrite(block.data(), 1, size, stderr);
      errors_.append(block.data(), size);
      errors_.erase(0, errors_.size() - std::min(errors_.size(), kErrorBytesKept));
    }
  }

  int Reap() const {
    {
      const std::lock_guard lock(runner_.mutex_);
      runner_.groups_.erase(pid_);
    }
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    return status;
  }

  TaskEnd Failure(const std::string& how) {
    absl::StripAsciiWhitespace(&errors_);
    return {TaskEnd::kFailed, errors_.empty() ? how : how + ": " + errors_};
  }

  TaskRunner& runner_;
  pid_t pid_;
  std::array<Fd, 3> sources_;
  std::string output_;
  std::string errors_;
};

TaskEnd TaskRunner::Run(std::vector<std::string> command, size_t largest_output) {
  Pipe output;
  Pipe errors;
  volatile int error = 0;
  const pid_t pid =
      Checked(Spawn(Pointers(command).data(), *output.in, *errors.in, error), "start a process");
  output.in = Fd();
  errors.in = Fd();
  Process process(*this, pid, std::move(output.out), std::move(errors.out));
  std::optional<TaskEnd> early = process.Await(largest_output);
  if (error != 0) {
    const bool lacks_interpreter = error == ENOENT && access(command[0].c_str(), X_OK) == 0;
    early = {TaskEnd::kFailed,
             fmt::format("cannot run {}: {}", command[0],
                         lacks_interpreter ? "its #! line names no program, or ends in CRLF"
                                           : SystemMessage(error))};
  }
  if (!early) return process.Judge();
  process.Kill();
  return *early;
}

TaskRunner::Clock::time_point TaskRunner::Now() {
  const std::lock_guard lock(mutex_);
  return Clock::now() - suspended_;
}

void TaskRunner::Suspend() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point start = Clock::now();
  for (const pid_t group : groups_) kill(-group, SIGSTOP);
  raise(SIGSTOP);
  for (const pid_t group : groups_) kill(-group, SIGCONT);
  suspended_ += Clock::now() - start;
}

}  // namespace lull::cli
