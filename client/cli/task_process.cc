#include "cli/task_process.h"

#include <absl/strings/ascii.h>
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

}  // namespace

class TaskRunner::Process {
 public:
  Process(TaskRunner& runner, Supervisor& supervisor, std::vector<std::string> command)
      : runner_(runner), supervisor_(supervisor), program_(command.front()) {
    Pipe output;
    Pipe errors;
    supervisor_.Start({std::move(command), std::move(output.in), std::move(errors.in)});
    pipes_ = {std::move(output.out), std::move(errors.out)};
  }

  // Reads until the command has exited and its pipes are closed. Otherwise says why not.
  std::optional<TaskEnd> Await(size_t largest_output) {
    const std::optional<double> limit = runner_.time_limit_;
    for (const Clock::time_point start = runner_.Now(); !report_ || HasPipes();) {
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

  // A wrapper script dies at once, but what it started gets its time too.
  void Terminate() {
    supervisor_.Send(Instruction::kTerminate);
    const Clock::time_point end = runner_.Now() + kTimeToEnd;
    while ((!HasLastReport() || HasPipes()) && runner_.Now() < end) {
      Step(std::chrono::duration<double>(end - runner_.Now()).count(), -1);
      output_.clear();
    }
    Finish(Instruction::kKill);
  }

  // Deals with any processes that are left, by kKill or kRelease. That frees the supervisor.
  void Finish(Instruction instruction) {
    if (!HasLastReport()) supervisor_.Send(instruction);
    while (!HasLastReport()) report_ = supervisor_.Receive();
  }

  // For a command that has exited.
  TaskEnd Judge() {
    const Report report = report_.value_or(Report());
    if (report.fork_error != 0) throw CannotStart("a process", report.fork_error);
    if (report.exec_error != 0) return JudgeExecError(report.exec_error);
    const int status = report.status;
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
  enum Source { kOutput, kErrors, kReport, kInterruption };

  bool HasPipes() const { return pipes_[kOutput] || pipes_[kErrors]; }
  bool HasLastReport() const { return report_ && report_->last != 0; }

  // False if interrupted.
  bool Step(double seconds, int interruption) {
    const int reports = HasLastReport() ? -1 : supervisor_.fd();
    const auto ready =
        AwaitReadable({*pipes_[kOutput], *pipes_[kErrors], reports, interruption}, seconds);
    for (const Source source : {kOutput, kErrors}) {
      if (ready[source]) Read(source);
    }
    if (ready[kReport]) report_ = supervisor_.Receive();
    return !ready[kInterruption];
  }

  void Read(Source source) {
    std::array<char, 1 << 16> block;
    const ssize_t size = read(*pipes_[source], block.data(), block.size());
    if (size <= 0) {
      pipes_[source] = Fd();
    } else if (source == kOutput) {
      output_.append(block.data(), size);
    } else {
      std::fwrite(block.data(), 1, size, stderr);
      errors_.append(block.data(), size);
      errors_.erase(0, errors_.size() - std::min(errors_.size(), kErrorBytesKept));
    }
  }

  TaskEnd JudgeExecError(int error) const {
    if (error == EAGAIN || error == ENOMEM) throw CannotStart("a process", error);
    const bool lacks_interpreter = error == ENOENT && access(program_.c_str(), X_OK) == 0;
    return {TaskEnd::kFailed,
            fmt::format("cannot run {}: {}", program_,
                        lacks_interpreter ? "its #! line names no program, or ends in CRLF"
                                          : SystemMessage(error))};
  }

  TaskEnd Failure(const std::string& how) {
    absl::StripAsciiWhitespace(&errors_);
    return {TaskEnd::kFailed, errors_.empty() ? how : how + ": " + errors_};
  }

  TaskRunner& runner_;
  Supervisor& supervisor_;
  const std::string program_;
  std::array<Fd, 2> pipes_;
  std::optional<Report> report_;  // the latest
  std::string output_;
  std::string errors_;
};

TaskEnd TaskRunner::Run(int slot, std::vector<std::string> command, size_t largest_output) {
  Process process(*this, supervisors_[slot], std::move(command));
  try {
    std::optional<TaskEnd> early = process.Await(largest_output);
    const bool cut_short = early.has_value();
    TaskEnd end = cut_short ? std::move(*early) : process.Judge();
    if (cut_short || end.kind == TaskEnd::kInterrupted) {
      process.Terminate();
    } else {
      process.Finish(Instruction::kRelease);
    }
    return end;
  } catch (const std::exception&) {
    process.Finish(Instruction::kKill);  // before the task is given back, and runs elsewhere
    throw;
  }
}

TaskRunner::Clock::time_point TaskRunner::Now() {
  const std::lock_guard lock(mutex_);
  return Clock::now() - suspended_;
}

void TaskRunner::Suspend() {
  const std::lock_guard lock(mutex_);
  const Clock::time_point start = Clock::now();
  for (Supervisor& supervisor : supervisors_) supervisor.Send(Instruction::kStop);
  raise(SIGSTOP);
  for (Supervisor& supervisor : supervisors_) supervisor.Send(Instruction::kContinue);
  suspended_ += Clock::now() - start;
}

}  // namespace lull::cli
