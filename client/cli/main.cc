// The `lull` command.
#include "cli/commands.h"
#include "wire/fault.h"
#include "wire/text.h"

int main(int argc, char** argv) {
  try {
    const int exit_status = lull::cli::RunCommand({argv + 1, argv + argc});
    lull::Checked(std::fflush(stdout), "write the output");
    return exit_status;
  } catch (const lull::Fault& fault) {
    std::fprintf(stderr, "lull: %s\n", fault.what());
    return fault.code();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lull: %s\n", lull::Printable(error.what()).c_str());
    return lull::v1::CODE_SYSTEM;
  }
}
