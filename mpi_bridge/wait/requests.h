// Ties transfers to the requests that end them.
#pragma once

#include <mpi.h>

#include <optional>
#include <vector>

#include "transfers.h"

namespace lull::wait {

// What a request sends. A receive has no receivers.
struct Cargo {
  std::vector<SlotId> receivers;
  int64_t bytes = 0;
  bool buffered = false;  // so it goes on after its request has finished
};

bool IsComplete(MPI_Request request);

// For a request that has just been started, and is not complete.
void Track(MPI_Request request, Cargo cargo);

// For one that MPI_Start will start.
void TrackPersistent(MPI_Request request, Cargo cargo);

}  // namespace lull::wait
