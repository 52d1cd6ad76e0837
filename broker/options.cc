#include "options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <CLI/CLI.hpp>

#include "available_memory.h"
#include "wire/exit_codes.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull {

namespace {

std::pair<uint32_t, uint32_t> PortRange(const std::string& text) {
  const std::vector<std::string> ends = absl::StrSplit(text, absl::MaxSplits('-', 1));
  std::pair<uint32_t, uint32_t> ports;
  if (!absl::SimpleAtoi(ends.front(), &ports.first) ||
      !absl::SimpleAtoi(ends.back(), &ports.second) || ports.first == 0 ||
      ports.first > ports.second || ports.second > UINT16_MAX) {
    throw CLI::ValidationError("--ports must be a range such as 7000-7099");
  }
  return ports;
}

void AddNetworkOptions(CLI::App& app, Options& options) {
  CLI::App* group = app.add_option_group("Jobs that span nodes");
  group->add_option("--interface", options.interface, "Listen on this network interface alone.")
      ->type_name("NAME")
      ->envname("LULLD_INTERFACE");
  group
      ->add_option_function<std::string>(
          "--ports", [&options](const std::string& text) { options.ports = PortRange(text); },
          "Take each job's TCP port from this range.")
      ->type_name("FIRST-LAST")
      ->envname("LULLD_PORTS");
  group
      ->add_option("--host-timeout", options.host_timeout_seconds,
                   "A silent node's tasks run elsewhere after at most so long.")
      ->type_name("SECONDS")
      ->check(CLI::Range(3, 86400).description(""))
      ->envname("LULLD_HOST_TIMEOUT")
      ->capture_default_str();
}

}  // namespace

Options ParseOptions(int argc, char** argv) {
  Options options;
  CLI::App app("Lull's broker: holds the queues of this node's jobs, and sleeps between requests.",
               "lulld");
  app.set_version_flag("--version", "lulld " LULL_VERSION);
  app.add_option("--socket", options.socket, "Listen here. Leave it out under systemd.")
      ->type_name("PATH");
  app.add_option("--state-dir", options.state_dir, "Keep the jobs' journals here.")
      ->type_name("DIR")
      ->required();
  app.add_flag("--shared", options.shared, "Let every user connect to the socket.");
  app.add_flag("--private", options.is_private,
               "Go into the background, as a broker that a client starts does.");
  app.add_option("--linger", options.linger_seconds,
                 "A socket-activated or private broker exits after so long with no member.")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.01, 1e6).description(""))
      ->envname("LULLD_LINGER")
      ->capture_default_str();
  AddNetworkOptions(app, options);
  const auto add_limit = [&](const std::string& name, uint64_t& limit, const char* help) {
    const std::string variable = absl::StrReplaceAll(absl::AsciiStrToUpper(name), {{"-", "_"}});
    return app.add_option("--" + name, limit, help)
        ->envname("LULLD_" + variable)
        ->group("Limits")
        ->check(CLI::PositiveNumber.description(""))
        ->type_name("N")
        ->capture_default_str();
  };
  const auto add_size = [&](const std::string& name, uint64_t& limit, const char* help) {
    return add_limit(name, limit, help)
        ->transform(CLI::AsSizeValue(false).description(""))
        ->type_name("SIZE")
        ->default_str(HumanBytes(limit));
  };
  options.max_user_memory = AvailableMemory() / 4;
  // A task is copied several times on its way, and gRPC aborts if it cannot do so.
  options.job.max_task_size = std::min(options.job.max_task_size, options.max_user_memory / 4);
  add_size("max-task-size", options.job.max_task_size, "The largest task or result.")
      ->check(CLI::Range(uint64_t{1} << 10, kLargestTaskLimit).description(""));
  add_size("max-user-memory", options.max_user_memory,
           "For one user's tasks and results; a quarter of what lulld may have.");
  add_size("max-user-disk", options.max_user_disk, "For one user's journals.");
  add_limit("max-user-jobs", options.max_user_jobs, "One user's jobs, running and stored.");
  add_limit("max-user-connections", options.max_user_connections,
            "One user's members and descriptors.");
  app.footer(
      "Example:\n"
      "  lulld --socket /tmp/my.sock --state-dir ~/lull &\n"
      "  LULL_SOCKET=/tmp/my.sock mpirun -n 8 ./farm");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : kUsageExitCode);
  }
  return options;
}

}  // namespace lull
