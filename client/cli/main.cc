// The `lull` command.
#include "cli/commands.h"
#include "exec/exec.h"
#include "wire/fault.h"

int main(int argc, char** argv) {
  if (lull::exec::IsAskedFor(argc, argv)) return lull::exec::Run(argc, argv);
  try {
    const int exit_status = lull::cli::RunCommand({argv + 1, argv + argc});
    lull::Checked(std::fflush(stdout), "write the output");
    return exit_status;
  } catch (const std::exception& error) {
    const lull::Fault fault = lull::AsFault(error);
    std::fprintf(stderr, "lull: %s\n", fault.what());
    return fault.code();
  }
}
