#include "exec/exec.h"

#include <getopt.h>
#include <lull/lull.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <optional>
#include <vector>

#include "exec/elf_file.h"
#include "exec/find_program.h"
#include "launcher.h"
#include "wire/whereabouts.h"

namespace lull::exec {
namespace {

namespace fs = std::filesystem;

// The drop-in reads its settings from the environment, which also serves when it is linked.
struct Setting {
  const char* option;
  const char* value;  // its name in the help, or empty for a switch
  const char* variable;
  const char* help;
};

constexpr std::array<Setting, 4> kSettings{{
    {"report", "", "LULL_WAIT_REPORT",
     "Print each rank's time waited and slept, and the CPU saved."},
    {"sleep-in-polls", "", "LULL_WAIT_SLEEP_IN_POLLS",
     "Also sleep in loops around MPI_Test and MPI_Iprobe."},
    {"spin", "MICROSECONDS", "LULL_WAIT_SPIN_US",
     "Spin so long before sleeping. It adapts by default."},
    {"longest-sleep", "MILLISECONDS", "LULL_WAIT_LONGEST_SLEEP_MS",
     "Look at least this often. 1000 by default."},
}};

void PrintHelp() {
  std::printf("%s\nUsage: lull exec [OPTIONS] program [arguments]\n\nOptions:\n  %-30s%s\n",
              kSummary, "-h,--help", "Print this help message and exit");
  for (const Setting& setting : kSettings) {
    const std::string usage = std::string("--") + setting.option + " " + setting.value;
    std::printf("  %-30s%s\n", usage.c_str(), setting.help);
  }
  std::puts(
      "\nExamples:\n"
      "  mpirun -n 8 lull exec ./app input.dat\n"
      "  mpirun -n 8 lull exec --report python3 app.py");
}

// Returns `status`. No name in the message can steer the terminal.
int Say(std::string message, int status) {
  std::ranges::replace_if(
      message, [](unsigned char byte) { return std::iscntrl(byte); }, '?');
  std::fprintf(stderr, "lull: %s\n", message.c_str());
  return status;
}

// Returns an exit status if there is nothing to run. Otherwise optind is at the program.
std::optional<int> ReadOptions(int count, char** words) {
  constexpr int kSetting = 0;
  constexpr int kIgnored = 1;
  std::vector<option> options;
  options.reserve(kSettings.size());
  for (const Setting& setting : kSettings) {
    options.push_back({setting.option, *setting.value != '\0' ? required_argument : no_argument});
  }
  // Job scripts for 0.1.0 may name their MPI.
  options.insert(options.end(),
                 {{"mpi", required_argument, nullptr, kIgnored}, {"help", 0, nullptr, 'h'}, {}});
  for (int index = 0;;) {
    const std::string word = optind < count ? words[optind] : "";
    switch (getopt_long(count, words, "+:h", options.data(), &index)) {
      case -1:
        if (optind < count) return std::nullopt;
        return Say("exec needs a program to run; see lull exec --help", LULL_INVALID);
      case kSetting:
        setenv(kSettings[index].variable, optarg != nullptr ? optarg : "1", 1);
        break;
      case kIgnored:
        break;
      case 'h':
        return PrintHelp(), 0;
      case ':':
        return Say(word + " needs a value", LULL_INVALID);
      default:
        return Say("exec has no option " + word + "; see lull exec --help", LULL_INVALID);
    }
  }
}

// The drop-in gets between a program and a shared library, so it would never hear of these.
bool MayHaveMpiBuiltIn(const fs::path& program) {
  const ElfFile file(program);
  if (!file.valid()) return false;
  return file.is_static() ||
         (!file.ImportsMpi() && (file.Mentions("MPI_Init") || file.Mentions("MPI_Init_thread")));
}

}  // namespace

bool IsAskedFor(int count, char** arguments) {
  return count > 1 && std::string_view(arguments[1]) == "exec";
}

int Run(int count, char** arguments) {
  optind = 2;
  if (const std::optional<int> status = ReadOptions(count, arguments)) return *status;
  const std::string name = arguments[optind];
  // Also in the working directory, as mpirun would.
  const FoundProgram program = FindProgram(name, ":.");
  if (program.problem != nullptr) {
    return Say("cannot run " + name + ": " + program.problem, LULL_INVALID);
  }
  std::error_code error;
  const std::string drop_in =
      fs::canonical("/proc/self/exe", error).parent_path().parent_path() / "lib/liblull_wait.so.0";
  if (access(drop_in.c_str(), R_OK) != 0) {
    return Say("cannot read the drop-in, " + drop_in + ": " + std::strerror(errno), LULL_SYSTEM);
  }
  if (drop_in.find_first_of(" :") != std::string::npos) {
    return Say(
        "LD_PRELOAD cannot hold " + drop_in + "; install Lull at a path with no space or colon",
        LULL_UNSUPPORTED);
  }
  if (wait::IsFirstRank() && MayHaveMpiBuiltIn(program.path)) {
    Say(name + " is linked statically, or its MPI is, so its ranks spin as usual", 0);
  }
  // AddressSanitizer refuses to start unless it is the first library, though it works behind ours.
  setenv("ASAN_OPTIONS", ("verify_asan_link_order=0:" + Environment("ASAN_OPTIONS")).c_str(), 1);
  // Last, so that a profiler sees the program's calls and we see the profiler's.
  const std::string earlier = Environment("LD_PRELOAD");
  setenv("LD_PRELOAD", (earlier.empty() ? drop_in : earlier + ":" + drop_in).c_str(), 1);
  execvp(program.path.c_str(), arguments + optind);
  return Say("cannot run " + name + ": " + std::strerror(errno), LULL_SYSTEM);
}

}  // namespace lull::exec
