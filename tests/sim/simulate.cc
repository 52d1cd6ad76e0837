// Runs random histories, and stops at the first that breaks a promise.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "history.h"

int main(int argc, char** argv) try {
  CLI::App app("Runs Lull's core, journal and client through seeded faults.", "simulate");
  uint64_t first = 1;
  uint64_t count = 1;
  bool print = false;
  app.add_option("--seed", first, "The first history's.")->capture_default_str();
  app.add_option("--count", count, "How many histories.")->capture_default_str();
  app.add_flag("--print", print, "Print each script, and not only that of a failure.");
  CLI11_PARSE(app, argc, argv);
  std::ignore = std::freopen("/dev/null", "w", stderr);  // the daemon's log

  std::map<std::string, uint64_t> counts;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    lull::sim::History history(seed);
    try {
      history.Run();
    } catch (const std::exception& error) {
      fmt::print("{}# Seed {} fails: {}\n", history.Script(), seed, error.what());
      return 1;
    }
    if (print) fmt::print("{}", history.Script());
    for (const auto& [what, times] : history.counts()) counts[what] += times;
  }
  fmt::print("# {} histories kept every promise.\n", count);
  for (const auto& [what, times] : counts) fmt::print("#   {}: {}\n", what, times);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 2;
}
