// What a launcher tells a process before MPI_Init.
#pragma once

#include <cstdlib>
#include <string_view>

namespace lull::wait {

// True also if no launcher has started this process. Slurm's variable is last, because an mpirun
// within an allocation leaves its own value in that.
inline bool IsFirstRank() {
  for (const char* variable : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID",
                               "MPI_RANK", "FLUX_TASK_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(variable)) return std::string_view(rank) == "0";
  }
  return true;
}

}  // namespace lull::wait
