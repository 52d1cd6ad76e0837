// The `lull` command: its arguments, and which function each subcommand runs.
#include <CLI/CLI.hpp>

#include "cli/admin.h"
#include "cli/print_status.h"
#include "wire/exit_codes.h"
#include "wire/fault.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

void AddStatus(CLI::App& app) {
  CLI::App* command = app.add_subcommand("status", "Show jobs, queues and members.");
  const CLI::Option* job = command->add_option("--job", "Only this job.")->type_name("NAME");
  const CLI::Option* json =
      command->add_flag("--json")->description("Print JSON, as in status.proto.");
  command->callback([job, json] {
    v1::StatusRequest request;
    if (*job) {
      CheckName("job", job->as<std::string>());
      request.set_job(job->as<std::string>());
    }
    const v1::StatusReply status = FetchStatus(request).value_or(v1::StatusReply());
    if (*job && status.jobs().empty()) {
      throw Fault(v1::CODE_NO_JOB, "no job named \"{}\" is running", request.job());
    }
    fmt::print("{}", *json ? StatusAsJson(status) : StatusForPeople(status));
  });
}

int Run(int argc, char** argv) {
  CLI::App app("Lull lets MPI programs sleep while they wait.", "lull");
  app.set_version_flag("--version", "lull " LULL_VERSION);
  app.require_subcommand(1);
  app.footer("LULL_SOCKET names the broker, if it is not the usual one.");
  AddStatus(app);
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
