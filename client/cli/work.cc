#include "cli/work.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "cli/admin.h"
#include "cli/counts.h"
#include "cli/inspector.h"
#include "cli/readable.h"
#include "cli/signals.h"
#include "cli/task_process.h"
#include "client.h"
#include "environment.h"
#include "exec/find_program.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

Fault AsFault(const std::exception& error) {
  if (const auto* fault = dynamic_cast<const Fault*>(&error)) return *fault;
  // Thrown by std::thread, whether it is a slot's or one that its client needs.
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) {
    return CannotStart("a thread", EAGAIN);
  }
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return {v1::CODE_SYSTEM, "out of memory; use fewer --slots, or raise the limit on memory"};
  }
  return {v1::CODE_SYSTEM, "{}", Printable(error.what())};
}

class Crew {
 public:
  Crew(NamedJob job, WorkOrder order, std::deque<Supervisor>& supervisors)
      : job_(std::move(job)),
        order_(std::move(order)),
        runner_(supervisors, order_.time_limit, *stop_) {}

  void Run(const v1::JobStatus& before) {
    // A rank may yet fill a queue that is not there.
    if (!HasRanks(before)) failed_before_ = QueueOf(before, order_.queue).failed();

    std::vector<std::thread> threads;
    int signal = 0;
    try {
      threads.reserve(order_.slots);
      for (int slot = 0; slot < order_.slots; ++slot) {
        threads.emplace_back([this, slot] { RunSlot(slot); });
      }
      signal = AwaitEnd();
    } catch (const std::exception& error) {
      Fail(error);
    }
    signals_.Unblock();  // so that a second Ctrl-C ends us at once
    eventfd_write(*stop_, 1);
    for (std::thread& thread : threads) thread.join();
    Summarize();
    if (fault_) throw Fault(*fault_);
    if (signal == 0) return;
    raise(signal);
    _exit(128 + signal);  // the first process of a container survives that
  }

 private:
  // Returns the signal that ends the work, if one does.
  int AwaitEnd() {
    for (;;) {
      const auto ready = AwaitReadable({signals_.fd(), *stop_});
      const int signal = ready[0] ? signals_.Take() : 0;
      if (signal == SIGTSTP) {
        runner_.Suspend();
      } else if (signal == SIGCHLD) {
        // A supervisor that has a successor or, if we are a container's first process, any orphan.
        while (waitpid(-1, nullptr, WNOHANG) > 0) {
        }
      } else if (ready.any()) {
        return signal;
      }
    }
  }

  void RunSlot(int slot) try {
    BlockBrokenPipes();
    v1::Join join;
    join.set_job(job_.name);
    join.set_guest(true);
    Client client(job_.broker, join);
    try {
      AwaitOtherSlots();
      while (const auto task = Take(client)) RunOne(slot, client, *task);
    } catch (const std::exception& error) {
      Fail(error);
    }
    client.Leave();  // which gives a task back without blame
    if (--slots_left_ == 0) eventfd_write(*stop_, 1);
  } catch (const std::exception& error) {
    Fail(error);
  }

  // If the slots' threads use up the limit on processes, a task that was already running would fail
  // in a fork of its own, and be blamed for it.
  void AwaitOtherSlots() {
    if (++slots_joined_ == order_.slots) eventfd_write(*all_joined_, 1);
    while (AwaitReadable({*all_joined_, *stop_}).none()) {
    }
  }

  // Nothing once the queue has ended, or we must.
  std::optional<lull_task> Take(Client& client) const {
    const char* queue = order_.queue.c_str();
    lull_task task{};
    for (size_t count = 0; !AwaitReadable({*stop_}, 0)[0];) {
      const lull_code code = client.Take({&queue, 1}, 0, {&task, 1}, count);
      if (code != LULL_TIMEOUT) return code == LULL_OK ? std::optional(task) : std::nullopt;
      AwaitReadable({*stop_, client.Descriptor(queue, /*results=*/false)});
    }
    return std::nullopt;
  }

  void RunOne(int slot, Client& client, const lull_task& task) {
    const TaskEnd end =
        Attempt(slot, View({task.data, task.size}), client.session().welcome().max_task_size());
    ++ends_[end.kind];
    if (end.kind == TaskEnd::kInterrupted) return;
    const lull_bytes result{end.text.data(), end.text.size()};
    client.Finish({&task.id, 1}, {&result, 1}, end.kind == TaskEnd::kFailed);
  }

  TaskEnd Attempt(int slot, std::string_view task, size_t largest_result) {
    if (task.find('\0') != std::string_view::npos) {
      return {TaskEnd::kFailed, "it has a zero byte, which no argument can"};
    }
    std::vector<std::string> command = order_.command;
    for (std::string& word : command) absl::StrReplaceAll({{"{}", std::string(task)}}, &word);
    TaskEnd end = runner_.Run(slot, std::move(command), largest_result);
    end.text.resize(std::min(end.text.size(), largest_result));
    return end;
  }

  void Fail(const std::exception& error) {
    const std::lock_guard lock(fault_mutex_);
    if (!fault_) fault_ = AsFault(error);
    eventfd_write(*stop_, 1);
  }

  // Nobody may be reading our standard error any more, which is no reason to kill the tasks.
  static void BlockBrokenPipes() {
    sigset_t pipe{};
    sigaddset(&pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe, nullptr);
  }

  void Summarize() const {
    const uint64_t failed = ends_[TaskEnd::kFailed];
    const uint64_t given_back = ends_[TaskEnd::kInterrupted];
    std::string text = "ran " + Counted(ends_[TaskEnd::kDone] + failed, "task");
    if (given_back > 0) text += fmt::format(", and gave {} back", given_back);
    if (failed + failed_before_ > 0) {
      text += fmt::format("; {} {}: {}", failed > 0 ? failed : failed_before_,
                          failed > 0 ? "failed" : "had failed before", AdviceOnFailures(job_.name));
    }
    BlockBrokenPipes();
    std::fprintf(stderr, "lull: %s\n", text.c_str());
  }

  const NamedJob job_;
  const WorkOrder order_;
  Signals signals_{SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCHLD};
  const Fd stop_{Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")};
  const Fd all_joined_{Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")};
  TaskRunner runner_;
  std::atomic<int> slots_joined_ = 0;
  std::atomic<int> slots_left_ = order_.slots;
  std::array<std::atomic<uint64_t>, 3> ends_{};  // by kind
  uint64_t failed_before_ = 0;
  std::mutex fault_mutex_;
  std::optional<Fault> fault_;
};

}  // namespace

int UsableCores() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return std::max(CPU_COUNT(&cores), 1);
}

void Work(const NamedJob& job, WorkOrder order) {
  CheckName("queue", order.queue);
  const auto has_task = [](const std::string& word) { return absl::StrContains(word, "{}"); };
  // So that a slip of the finger does not fail every task.
  if (const std::string& program = order.command.front(); !has_task(program)) {
    if (const char* problem = exec::FindProgram(program).problem) {
      throw Fault(v1::CODE_INVALID, "cannot run {}: {}", Printable(program), problem);
    }
  }
  if (const std::string& first = order.command.front();
      order.command.size() == 1 && has_task(first) && absl::StrContains(first, ' ')) {
    throw Fault(v1::CODE_INVALID,
                "no shell runs the command, so give its words without quotes, or as in: sh -c "
                "'sort \"$1\" | uniq' sh");
  }
  if (std::ranges::none_of(order.command, has_task)) order.command.emplace_back("{}");
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, no exit status could be read
  rlimit descriptor_limit{};
  getrlimit(RLIMIT_NOFILE, &descriptor_limit);
  AllowManyDescriptors();
  std::deque<Supervisor> supervisors = Supervisor::StartMany(order.slots, descriptor_limit);
  const Inspector inspector(job);  // so that the job is loaded once
  const v1::JobStatus before = FetchJob(job);
  Crew(job, std::move(order), supervisors).Run(before);
}

}  // namespace lull::cli
