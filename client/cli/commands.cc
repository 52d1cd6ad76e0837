#include "cli/commands.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "cli/admin.h"
#include "cli/counts.h"
#include "cli/json.h"
#include "cli/print_status.h"
#include "cli/prometheus.h"
#include "cli/results.h"
#include "cli/submit.h"
#include "cli/top.h"
#include "cli/trace.h"
#include "cli/wait.h"
#include "cli/work.h"
#include "exec/exec.h"
#include "wire/exit_codes.h"

namespace lull::cli {
namespace {

constexpr int kMostSlots = 1024;
constexpr const char* kCommand = "command";

using Words = std::vector<std::string>;

// One subcommand, with the options that several have.
class Command {
 public:
  Command(CLI::App& app, const char* name, const char* help, const std::string& examples)
      : command_(app.add_subcommand(name, help)) {
    command_->footer("Examples:\n" + examples);
  }

  CLI::App* operator->() const { return command_; }

  CLI::Option* Job() const {
    return command_->add_option("--job", "The job's name, or its folder.")->type_name("NAME");
  }
  CLI::Option* Queue() const {
    return command_->add_option("--queue", "The queue.")->type_name("NAME")->default_val("tasks");
  }
  CLI::Option* Flag(const char* name, const char* help) const {
    return command_->add_flag(name)->description(help);
  }
  CLI::Option* Seconds(const char* name, const char* help) const {
    const auto check = [](const std::string& text) {
      double seconds = 0;
      return CLI::detail::lexical_cast(text, seconds) && seconds > 0
                 ? ""
                 : "must be a positive number of seconds";
    };
    return command_->add_option(name)->description(help)->type_name("SECONDS")->check(check);
  }
  // It ends with a command of the user's. See SplitOffCommand.
  void EndWith(const char* help) const {
    command_->add_option(kCommand)->description(help)->required();
  }

 private:
  CLI::App* command_;
};

std::string Text(const CLI::Option* option) { return option->as<std::string>(); }

template <class Value>
std::optional<Value> IfGiven(const CLI::Option* option) {
  return *option ? std::optional(option->as<Value>()) : std::nullopt;
}

std::optional<NamedJob> JobIfGiven(const CLI::Option* job) {
  return *job ? std::optional(NamedJob(Text(job))) : std::nullopt;
}

void AddStatus(CLI::App& app) {
  const Command command(app, "status", "Show jobs, queues and members.",
                        "  lull status\n  lull status --job sweep --json");
  const CLI::Option* job = command.Job();
  CLI::Option* json = command.Flag("--json", "Print JSON, as in status.proto.");
  const CLI::Option* metrics =
      command.Flag("--prometheus", "Print Prometheus metrics.")->excludes(json);
  command->callback([=] {
    const v1::StatusReply status = *job ? FetchStatus(NamedJob(Text(job))) : FetchStatus();
    fmt::print("{}", *json      ? AsJson(status)
                     : *metrics ? AsPrometheus(status)
                                : StatusForPeople(status));
    if (*job && !status.jobs().empty()) RequireIntact(status.jobs(0));
  });
}

void AddTop(CLI::App& app) {
  const Command command(app, "top", "Watch jobs live, with progress bars and each rank's state.",
                        "  lull top\n  lull top --job ./sweep");
  command->callback([job = command.Job()] { Top(JobIfGiven(job)); });
}

void AddWait(CLI::App& app, int& exit_status) {
  const Command command(app, "wait", "Wait for a job to end. Exits with 0 if no task has failed.",
                        "  lull wait --job sweep && ./plot");
  const CLI::Option* job = command.Job()->required();
  const CLI::Option* timeout =
      command.Seconds("--timeout", "Give up after so long, and exit with 2.");
  command->callback(
      [=, &exit_status] { exit_status = Wait(NamedJob(Text(job)), IfGiven<double>(timeout)); });
}

void AddTrace(CLI::App& app) {
  const Command command(app, "trace", "Write a timeline of a job's tasks by rank, for Perfetto.",
                        "  lull trace --job sweep > sweep.json");
  command->callback([job = command.Job()->required()] { WriteTrace(NamedJob(Text(job))); });
}

void AddSubmit(CLI::App& app) {
  const Command command(app, "submit", "Make a task of each line of a file.",
                        "  lull submit --job sweep cases.txt\n"
                        "  find . -name '*.dat' | lull submit --job sweep --append");
  const CLI::Option* job = command.Job()->required();
  const CLI::Option* queue = command.Queue();
  const CLI::Option* append =
      command.Flag("--append", "Add all lines after the job's tasks, whatever those are.");
  const CLI::Option* file =
      command->add_option("file", "Standard input by default.")->default_val("-");
  command->callback([=] {
    const TaskFile tasks(Text(file));
    // As a failed export leaves it, and the empty job would then look like a success.
    if (append->empty()) tasks.RequireSome();
    Submit(NamedJob(Text(job), /*create=*/true), Text(queue), tasks, !append->empty());
  });
}

void AddWork(CLI::App& app, const Words& words) {
  const Command command(app, "work", "Run a command for each task, until none is left.",
                        "  lull work --job sweep -- ./solve --input {}\n"
                        "  lull work --job sweep --slots 4 --time-limit 600 -- gzip");
  const CLI::Option* job = command.Job()->required();
  const CLI::Option* queue = command.Queue();
  const CLI::Option* slots =
      command->add_option("-j,--slots", "So many at once. One for each core by default.")
          ->type_name("N")
          ->check(CLI::Range(1, kMostSlots).description(""));
  const CLI::Option* limit = command.Seconds("--time-limit", "Kill and fail a task after so long.");
  command.EndWith("With its arguments. {} becomes the task, which otherwise is the last of them.");
  command->callback([=, &words] {
    Work(NamedJob(Text(job)),
         {Text(queue), words, IfGiven<int>(slots).value_or(UsableCores()), IfGiven<double>(limit)});
  });
}

void AddResults(CLI::App& app, int& exit_status) {
  const Command command(
      app, "results", "Print a job's results in the order of submission.",
      "  lull results --job sweep > all.txt\n  lull results --job sweep --failed");
  const CLI::Option* job = command.Job()->required();
  const CLI::Option* queue = command->add_option("--queue", "Only this queue.")->type_name("NAME");
  const CLI::Option* failed =
      command.Flag("--failed", "List the tasks that did not succeed, and why.");
  const CLI::Option* json =
      command.Flag("--json", "Print a line of JSON for each, with its outcome.");
  command->callback([=, &exit_status] {
    exit_status = PrintResults(NamedJob(Text(job)), {IfGiven<std::string>(queue).value_or(""),
                                                     !failed->empty(), !json->empty()});
  });
}

void AddRetry(CLI::App& app) {
  const Command command(app, "retry", "Queue a job's failed and cancelled tasks again.",
                        "  lull retry --job sweep && lull work --job sweep -- ./solve");
  command->callback([job = command.Job()->required()] { Retry(NamedJob(Text(job))); });
}

void AddJobs(CLI::App& app) {
  const Command command(app, "jobs", "List your named jobs, running or stored.", "  lull jobs");
  CLI::Option* json = command.Flag("--json", "Print JSON, as in status.proto.");
  const CLI::Option* names = command.Flag("--names", "Print only their names.")->excludes(json);
  command->callback([=] {
    const v1::ListReply list = FetchJobs();
    if (*names) {
      for (const v1::ListReply::Job& job : list.jobs()) fmt::print("{}\n", job.name());
    } else if (*json || !list.jobs().empty() || list.troubles().empty()) {
      fmt::print("{}", *json ? AsJson(list) : JobsForPeople(list));
    }
    if (list.troubles().empty()) return;
    throw Fault(v1::CODE_STORAGE, "{}", fmt::join(list.troubles(), "\nlull: "));
  });
}

void AddRemove(CLI::App& app) {
  const Command command(app, "remove", "Delete a named job, with its tasks and results.",
                        "  lull remove --job sweep");
  const CLI::Option* job = command->add_option("job,--job", "The job's name, or its folder.")
                               ->type_name("NAME")
                               ->required();
  command->callback([job] { RemoveJob(NamedJob(Text(job))); });
}

// Takes the user's command out of the arguments, and leaves a stand-in. CLI11 would read "[a,b]" in
// it as a list.
Words SplitOffCommand(const CLI::App& app, Words& arguments) {
  const auto chosen = app.get_subcommands([&](const CLI::App* any) {
    return !arguments.empty() && any->get_name() == arguments[0] &&
           any->get_option_no_throw(kCommand) != nullptr;
  });
  if (chosen.empty()) return {};
  auto word = arguments.begin() + 1;
  while (word != arguments.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = chosen[0]->get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_min() > 0 && word != arguments.end())
      ++word;
  }
  Words command(word != arguments.end() && *word == "--" ? word + 1 : word, arguments.end());
  arguments.erase(word, arguments.end());
  if (!command.empty()) arguments.emplace_back(kCommand);
  return command;
}

}  // namespace

int RunCommand(std::vector<std::string> arguments) {
  CLI::App app("Lull lets MPI programs sleep while they wait, and runs task farms.", "lull");
  app.set_version_flag("--version", "lull " LULL_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  mpirun -n 8 lull exec ./app\n"
      "  lull submit --job sweep cases.txt && lull work --job sweep -- ./solve {}\n"
      "  lull top\n\n"
      "Each command has its own --help. LULL_SOCKET names the broker, if it is not the usual one.");
  int exit_status = 0;
  Words command;
  app.add_subcommand("exec", exec::kSummary);  // only for the help, since main runs it
  AddSubmit(app);
  AddWork(app, command);
  AddResults(app, exit_status);
  AddRetry(app);
  AddStatus(app);
  AddTop(app);
  AddWait(app, exit_status);
  AddTrace(app);
  AddJobs(app);
  AddRemove(app);
  command = SplitOffCommand(app, arguments);
  try {
    app.parse(Words(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageExitCode;
  }
  if (!app.get_subcommands().empty()) return exit_status;
  fmt::print(stderr, "{}", app.help());
  return kUsageExitCode;
}

}  // namespace lull::cli
