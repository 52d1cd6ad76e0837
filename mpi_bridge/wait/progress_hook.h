// The one thing that is particular to each MPI: a way to be called from its waiting loop.
//
// With it, the program's own blocking call does all the work, and merely pauses. So its algorithm,
// its rounding, its statuses and its errors are untouched, and no rank waits for one that it would
// not have waited for.
#pragma once

#include <mpi.h>

namespace lull::wait {

#ifdef OPEN_MPI
inline constexpr bool kHookHoldsMpiLock = false;
#else
inline constexpr bool kHookHoldsMpiLock = true;
#endif

// Has MPI poll Waiter::current. False if this build of MPI offers no way.
bool InstallProgressHook();

// True if MPI's waiting loop gives up the core by itself.
bool MpiYields();

}  // namespace lull::wait
