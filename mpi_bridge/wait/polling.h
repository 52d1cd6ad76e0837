// Programs that spin by themselves, on MPI_Test or MPI_Iprobe.
#pragma once

#include "process.h"
#include "transfers.h"

namespace lull::wait {

// Measures a loop that does nothing but poll, and sleeps in it if the settings say so.
void NotePoll(bool found);

// Programs poll by the million, so a poll goes straight through unless somebody has an interest.
// It needs no fence: a rank that is about to sleep looks many more times first.
inline bool PollsMatter() {
  return process.active.load(std::memory_order_relaxed) &&
         (node.AnyArmed() || process.watches_polls || IsOwedFromFar());
}
#define WRAP_POLL(...) WRAP_IF(PollsMatter(), __VA_ARGS__)

// Follows each such call, and returns its code.
inline int Polled(int code, const int* found) {
  RingPartners();
  if (process.settings.report || process.settings.sleep_in_polls) {
    NotePoll(code != MPI_SUCCESS || *found != 0);
  }
  return code;
}

}  // namespace lull::wait
