#include "cli/work.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <sys/eventfd.h>

#include <shared_mutex>

#include "cli/signals.h"
#include "cli/task_process.h"
#include "client.h"
#include "environment.h"
#include "subprocess.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

class Crew {
 public:
  Crew(NamedJob job, WorkOrder order) : job_(std::move(job)), order_(std::move(order)) {}

  void Run() {
    std::vector<std::thread> threads;
    threads.reserve(order_.slots);
    for (int slot = 0; slot < order_.slots; ++slot) threads.emplace_back([this] { RunSlot(); });
    std::array<pollfd, 2> watched = {{{signals_.fd(), POLLIN, 0}, {*stop_, POLLIN, 0}}};
    TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1));
    if (slots_left_ == 0) {
      for (std::thread& thread : threads) thread.join();
      return Summarize();
    }
    // A slot that is asleep in a take cannot be woken, but it holds nothing, and ends with us.
    const int signal = watched[0].revents != 0 ? signals_.Take() : 0;
    signals_.Unblock();
    eventfd_write(*stop_, 1);
    holding_.lock();
    Summarize();
    if (signal != 0) raise(signal);
    const std::lock_guard lock(fault_mutex_);
    std::fprintf(stderr, "lull: %s\n", fault_->what());
    _exit(fault_->code());
  }

 private:
  void RunSlot() try {
    v1::Join join;
    join.set_job(job_.name);
    join.set_guest(true);
    Client client(job_.broker, join);
    const char* queue = order_.queue.c_str();
    lull_task task{};
    size_t count = 0;
    while (client.Take({&queue, 1}, LULL_FOREVER, {&task, 1}, count) == LULL_OK) {
      const std::shared_lock holding(holding_);
      if (!RunOne(client, task)) return;
    }
    client.session().Leave();
    if (--slots_left_ == 0) eventfd_write(*stop_, 1);
  } catch (const Fault& fault) {
    const std::lock_guard lock(fault_mutex_);
    if (!fault_) fault_ = fault;
    eventfd_write(*stop_, 1);
  }

  // False if the slot has left, so that the task goes back without blame.
  bool RunOne(Client& client, const lull_task& task) {
    TaskEnd end;
    try {
      end = Attempt(View({task.data, task.size}), client.session().welcome().max_task_size());
    } catch (const Fault&) {
      client.session().Leave();
      throw;
    }
    if (end.kind == TaskEnd::kInterrupted) {
      client.session().Leave();
      ++given_back_;
      return false;
    }
    ++(end.kind == TaskEnd::kDone ? done_ : failed_);
    const lull_bytes result{end.text.data(), end.text.size()};
    client.Finish({&task.id, 1}, {&result, 1}, end.kind == TaskEnd::kFailed);
    // Otherwise it might still be held back when a signal ends the process.
    client.session().SendNow();
    return true;
  }

  TaskEnd Attempt(std::string_view task, size_t largest_result) const {
    if (task.find('\0') != std::string_view::npos) {
      return {TaskEnd::kFailed, "it has a zero byte, which no argument can"};
    }
    std::vector<std::string> command = order_.command;
    for (std::string& word : command) absl::StrReplaceAll({{"{}", std::string(task)}}, &word);
    TaskEnd end = RunTask(std::move(command), {order_.time_limit, largest_result, *stop_});
    end.text.resize(std::min(end.text.size(), largest_result));
    return end;
  }

  void Summarize() const {
    std::string text = fmt::format("lull: ran {}", Counted(done_ + failed_, "task"));
    if (given_back_ > 0) text += fmt::format(", and gave {} back", given_back_.load());
    if (failed_ > 0)
      text += fmt::format("; {} failed, and `lull results --failed` says why", failed_.load());
    fmt::print(stderr, "{}\n", text);
  }

  const NamedJob job_;
  const WorkOrder order_;
  Signals signals_{SIGINT, SIGTERM, SIGHUP};
  const Fd stop_{Checked(eventfd(0, EFD_CLOEXEC), "create an eventfd")};
  std::shared_mutex holding_;  // shared by the slots that have a task
  std::atomic<int> slots_left_ = order_.slots;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<uint64_t> failed_ = 0;
  std::atomic<uint64_t> given_back_ = 0;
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
  if (!has_task(order.command.front()))
    FindProgram(order.command.front(), Environment("PATH", "/bin:/usr/bin"));
  if (std::ranges::none_of(order.command, has_task)) order.command.emplace_back("{}");
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, no exit status could be read
  AllowManyDescriptors();
  Crew(job, std::move(order)).Run();
}

}  // namespace lull::cli
