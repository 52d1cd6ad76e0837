// Programs that spin by themselves, on MPI_Test or MPI_Iprobe.
#pragma once

#include "process.h"
#include "transfers.h"

namespace lull::wait {

// Measures a loop that does nothing but poll, and sleeps in it if the settings say so.
void NotePoll(bool found);

// Follows each such call, and returns its code.
inline int Polled(int code, const int* found) {
  RingPartners();
  if (process.settings.report || process.settings.sleep_in_polls) {
    NotePoll(code != MPI_SUCCESS || *found != 0);
  }
  return code;
}

}  // namespace lull::wait
