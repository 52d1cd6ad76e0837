// The one thing that is particular to each MPI: a way to be called from its waiting loop.
//
// With it, the program's own blocking call does all the work, and merely pauses. So its algorithm,
// its rounding, its statuses and its errors are untouched, and no rank waits for one that it would
// not have waited for. docs/architecture.md lists the hooks.
#pragma once

namespace lull::wait {

// Together these have MPI's loop poll the thread's waiter, by every way that this MPI offers. They
// come just before and after the real MPI_Init.
void PrepareProgressHooks();
void InstallProgressHooks();

// True once a hook has reached a waiter at a point where that could sleep.
bool HasHookFired();

// For a hook on a network library's polling function, after each call of that.
void OnNetworkPolled(bool found);

// True if MPI's waiting loop gives up the core by itself.
bool MpiYields();

}  // namespace lull::wait
