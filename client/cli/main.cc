// The `lull` command: its arguments, and which function each subcommand runs.
#include <CLI/CLI.hpp>

#include "cli/admin.h"
#include "cli/exec.h"
#include "cli/print_status.h"
#include "wire/exit_codes.h"
#include "wire/fault.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

void AddExec(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("exec", "Run an unchanged MPI program that sleeps while it waits.");
  command->positionals_at_end();
  command->footer("Example:\n  mpirun -n 8 lull exec --report ./app input.dat");
  // The drop-in reads its settings from the environment, which also serves when it is linked.
  const auto add_switch = [&](const char* name, const char* variable, const char* help) {
    command->add_flag_callback(
        name, [variable] { setenv(variable, "1", 1); }, help);
  };
  const auto add_number = [&](const char* name, const char* variable, const char* help) {
    return command->add_option_function<double>(
        name, [variable](double value) { setenv(variable, fmt::format("{}", value).c_str(), 1); },
        help);
  };
  add_switch("--report", "LULL_WAIT_REPORT",
             "Print each rank's time waited and slept, and the CPU saved.");
  add_switch("--sleep-in-polls", "LULL_WAIT_SLEEP_IN_POLLS",
             "Also sleep in loops around MPI_Test and MPI_Iprobe.");
  add_number("--spin", "LULL_WAIT_SPIN_US", "Spin so long before sleeping. It adapts by default.")
      ->type_name("MICROSECONDS");
  add_number("--longest-sleep", "LULL_WAIT_LONGEST_SLEEP_MS",
             "Look at least this often. 1000 by default.")
      ->type_name("MILLISECONDS");
  const CLI::Option* mpi =
      command->add_option("--mpi", "The MPI of a script, if not the launcher's.")
          ->check(CLI::IsMember({"openmpi", "mpich"}));
  auto words = std::make_shared<std::vector<std::string>>();
  command->add_option("program", *words, "The program and its arguments.")->required();
  command->callback([words, mpi] { ExecWithDropIn(*words, *mpi ? mpi->as<std::string>() : ""); });
}

void AddStatus(CLI::App& app) {
  CLI::App* command = app.add_subcommand("status", "Show jobs, queues and members.");
  const CLI::Option* job = command->add_option("--job", "Only this job.")->type_name("NAME");
  const CLI::Option* json =
      command->add_flag("--json")->description("Print JSON, as in status.proto.");
  command->callback([job, json] {
    const auto status = FetchStatus(*job ? std::optional(job->as<std::string>()) : std::nullopt);
    fmt::print("{}", *json ? AsJson(status) : StatusForPeople(status));
  });
}

void AddJobs(CLI::App& app) {
  CLI::App* command = app.add_subcommand("jobs", "List your named jobs, running or stored.");
  const CLI::Option* json =
      command->add_flag("--json")->description("Print JSON, as in status.proto.");
  command->callback(
      [json] { fmt::print("{}", *json ? AsJson(FetchJobs()) : JobsForPeople(FetchJobs())); });
}

void AddRemove(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("remove", "Delete a named job, with its tasks and results.");
  const CLI::Option* job = command->add_option("job,--job", "Its name, or its folder.")->required();
  command->callback([job] { RemoveJob(job->as<std::string>()); });
}

int Run(int argc, char** argv) {
  CLI::App app("Lull lets MPI programs sleep while they wait.", "lull");
  app.set_version_flag("--version", "lull " LULL_VERSION);
  app.require_subcommand(1);
  app.footer("LULL_SOCKET names the broker, if it is not the usual one.");
  AddExec(app);
  AddStatus(app);
  AddJobs(app);
  AddRemove(app);
  try {
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageExitCode;
  }
}

}  // namespace
}  // namespace lull::cli

int main(int argc, char** argv) {
  try {
    return lull::cli::Run(argc, argv);
  } catch (const lull::Fault& fault) {
    std::fprintf(stderr, "lull: %s\n", fault.what());
    return fault.code();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lull: %s\n", lull::Printable(error.what()).c_str());
    return lull::v1::CODE_SYSTEM;
  }
}
