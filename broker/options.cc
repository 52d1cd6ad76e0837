#include "options.h"

#include <CLI/CLI.hpp>

#include "wire/exit_codes.h"

namespace lull {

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
  app.add_option("--max-task-size", options.max_task_size, "The largest task or result.")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(1 << 10, 512 << 20).description(""))
      ->type_name("SIZE")
      ->envname("LULLD_MAX_TASK_SIZE")
      ->default_str("64MiB");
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
