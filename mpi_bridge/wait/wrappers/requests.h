// Ties transfers to the requests that end them.
#pragma once

#include "node/transfers.h"

namespace lull::wait {

bool IsComplete(Handle request);

// For a request that has just been started, and is not complete.
void Track(Handle request, SendInfo send);

// For one that MPI_Start will start.
void TrackPersistent(Handle request, SendInfo send);

}  // namespace lull::wait
