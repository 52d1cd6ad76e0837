#include "cli/exec.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include "cli/elf_file.h"
#include "environment.h"
#include "subprocess.h"
#include "wire/fault.h"
#include "wire/mpi_library.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

namespace fs = std::filesystem;

// Empty if it has none.
std::string MpiOf(const fs::path& file) {
  const std::vector<std::string> libraries = LibrariesOf(file);
  const auto found = std::ranges::find_if(libraries, IsMpiLibrary);
  return found == libraries.end() ? "" : fs::path(*found).filename().string();
}

// Empty for a script, or an interpreter that loads MPI later.
std::string MpiOfProgram(const fs::path& program) {
  const ElfFile file(program);
  if (!file.valid()) return "";
  std::string mpi = file.is_static() ? "" : MpiOf(program);
  if (mpi.empty() && (file.is_static() || file.Mentions("MPI_Init") ||
                      file.Mentions("MPI_Init_thread") || file.Mentions("MPI_Comm_rank"))) {
    throw Fault(v1::CODE_UNSUPPORTED,
                "{} is linked statically, or its MPI is, so the drop-in cannot get between them; "
                "link it with a shared MPI, or run it without `lull exec`",
                Printable(program.string()));
  }
  return mpi;
}

bool IsOfFamily(const fs::path& drop_in, const std::string& family) {
  return ElfFile(drop_in).Mentions("ompi_mpi_comm_world") == (family == "openmpi");
}

fs::path ChooseDropIn(const fs::path& program, std::string family) {
  const fs::path usual = InstallPrefix() / "lib/liblull_wait.so.0";
  const std::string mpi = MpiOfProgram(program);
  const bool chosen = !family.empty();
  if (!chosen && !Environment("OMPI_COMM_WORLD_SIZE").empty()) family = "openmpi";
  if (!chosen && !Environment("MPI_LOCALNRANKS").empty()) family = "mpich";

  std::vector<std::string> served;
  for (const fs::path& drop_in : {usual, InstallPrefix() / "lib/liblull_wait_mpich.so.0"}) {
    if (!fs::exists(drop_in)) continue;
    served.push_back(MpiOf(drop_in));
    if (mpi.empty() ? family.empty() || IsOfFamily(drop_in, family) : mpi == served.back()) {
      return drop_in;
    }
  }
  throw Fault(v1::CODE_UNSUPPORTED,
              "{} uses {}, but this Lull has a drop-in for {}; build Lull with "
              "-DMPI_C_COMPILER set to that MPI's mpicc, or run the program without `lull exec`",
              Printable(program.string()), Printable(mpi.empty() ? family : mpi),
              served.empty() ? "no MPI" : fmt::format("{} only", fmt::join(served, " and ")));
}

}  // namespace

void ExecWithDropIn(std::vector<std::string> command, const std::string& mpi) {
  // Also in the working directory, as mpirun would.
  const fs::path program = FindProgram(command.front(), Environment("PATH") + ":.");
  const std::string drop_in = ChooseDropIn(program, mpi);
  if (drop_in.find_first_of(" :") != std::string::npos) {
    throw Fault(v1::CODE_UNSUPPORTED,
                "LD_PRELOAD cannot hold {}; install Lull at a path with no space or colon",
                Printable(drop_in));
  }
  // Last, so that a profiler sees the program's calls and we see the profiler's.
  const std::string earlier = Environment("LD_PRELOAD");
  setenv("LD_PRELOAD", (earlier.empty() ? drop_in : earlier + ":" + drop_in).c_str(), 1);
  execvp(program.c_str(), Pointers(command).data());
  throw Fault(v1::CODE_SYSTEM, "cannot run {}: {}", Printable(program.string()), SystemMessage());
}

}  // namespace lull::cli
