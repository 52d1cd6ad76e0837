#include "cli/task_process.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>

#include "subprocess.h"
#include "wire/fault.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kErrorBytesKept = 2000;
constexpr int kMillisecondsToEnd = 2000;  // between SIGTERM and SIGKILL
// A scheduler signals all processes at once, and the task may be gone before we have seen ours.
constexpr int kMillisecondsForOwnSignal = 200;

bool Readable(int fd, int milliseconds) {
  pollfd watched{fd, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, milliseconds)) == 1;
}

// posix_spawn cannot have the child end with its parent. Sets `error` if the program cannot be run.
pid_t Spawn(char* const* words, int output, int errors, volatile int& error) {
  static const Fd no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const sigset_t none{};
  const pid_t pid = vfork();
  if (pid != 0) return pid;
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(*no_input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvp(words[0], words);
  error = errno;
  _exit(1);
}

class Running {
 public:
  Running(pid_t pid, Fd output, Fd errors)
      : pid_(pid), sources_{std::move(output), std::move(errors), Fd()} {}

  // Reads until the process has ended and its pipes are closed. Otherwise says why not.
  std::optional<TaskEnd> Await(const TaskLimits& limits) {
    const Clock::time_point start = Clock::now();
    sources_[kExit] = Fd(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    while (sources_[kOutput] || sources_[kErrors] || sources_[kExit]) {
      const double left = limits.seconds.value_or(1e9) -
                          std::chrono::duration<double>(Clock::now() - start).count();
      if (left <= 0)
        return Failure(fmt::format("ran over the time limit of {} s", *limits.seconds));
      std::array<pollfd, 4> watched{};
      for (size_t at = 0; at < sources_.size(); ++at) watched[at] = {*sources_[at], POLLIN, 0};
      watched.back() = {limits.interruption, POLLIN, 0};
      poll(watched.data(), watched.size(),
           limits.seconds ? static_cast<int>(std::min(left, 1e6) * 1e3) + 1 : -1);
      if (watched.back().revents != 0) return TaskEnd{TaskEnd::kInterrupted, ""};
      for (const Source source : {kOutput, kErrors}) {
        if (watched[source].revents != 0) Read(source);
      }
      if (watched[kExit].revents != 0) sources_[kExit] = Fd();
      if (output_.size() > limits.output_bytes) {
        return Failure(fmt::format("printed more than the limit of {} for a result",
                                   HumanBytes(limits.output_bytes)));
      }
    }
    return std::nullopt;
  }

  void Kill() {
    kill(-pid_, SIGTERM);
    if (sources_[kExit]) Readable(*sources_[kExit], kMillisecondsToEnd);
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);  // in case it has left its group
    Reap();
  }

  TaskEnd Judge(const TaskLimits& limits) {
    const int status = Reap();
    if (status == 0) return {TaskEnd::kDone, std::move(output_)};
    // A shell gives 128 plus the signal that ended its command.
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    const bool told_to_stop = signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
    if (told_to_stop && Readable(limits.interruption, kMillisecondsForOwnSignal)) {
      return {TaskEnd::kInterrupted, ""};
    }
    return Failure(WIFSIGNALED(status)
                       ? fmt::format("killed by signal {} ({})", signal, strsignal(signal))
                       : fmt::format("exit status {}", WEXITSTATUS(status)));
  }

 private:
  enum Source { kOutput, kErrors, kExit };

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
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    return status;
  }

  TaskEnd Failure(const std::string& how) {
    absl::StripAsciiWhitespace(&errors_);
    return {TaskEnd::kFailed, errors_.empty() ? how : how + ": " + errors_};
  }

  pid_t pid_;
  std::array<Fd, 3> sources_;
  std::string output_;
  std::string errors_;
};

}  // namespace

TaskEnd RunTask(std::vector<std::string> command, const TaskLimits& limits) {
  Pipe output;
  Pipe errors;
  volatile int error = 0;
  const pid_t pid =
      Checked(Spawn(Pointers(command).data(), *output.in, *errors.in, error), "start a process");
  output.in = Fd();
  errors.in = Fd();
  Running running(pid, std::move(output.out), std::move(errors.out));
  std::optional<TaskEnd> early = running.Await(limits);
  if (error != 0) {
    early = {TaskEnd::kFailed, fmt::format("cannot run {}: {}", command[0], SystemMessage(error))};
  }
  if (!early) return running.Judge(limits);
  running.Kill();
  return *early;
}

}  // namespace lull::cli
