// Programs that spin by themselves, on MPI_Test or MPI_Iprobe.
#pragma once

#include "node/transfers.h"
#include "process.h"
#include "sleep/waiter.h"

namespace lull::wait {

// Between them, these measure a loop that does nothing but poll, and sleep in it if the settings
// say so.
void BeforePoll();
void AfterPoll(bool found);

// Programs poll by the million, so a poll goes straight through unless somebody has an interest.
inline bool PollsMatter() {
  return process.active.load(std::memory_order_relaxed) &&
         (node.AnyArmed() || process.watches_polls || waiter.waiting() || IsOwedFromFar());
}

// Runs `call`, which sets `*found` to nonzero if it finds something, and returns its code.
template <class Call>
int RunPoll(const int* found, Call call) {
  if (process.watches_polls) BeforePoll();
  const int code = call();
  const bool fruitless = code == kSuccess && *found == 0;
  RingPartners(fruitless);
  if (process.watches_polls) AfterPoll(!fruitless);
  return code;
}

}  // namespace lull::wait
