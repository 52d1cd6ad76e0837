// The hook for an MPI on libfabric (OFI). MPI polls a completion queue through a table of
// functions, so there is no symbol to wrap. We wrap fi_fabric, from which all of libfabric's
// objects descend, and give each fabric, domain and queue that MPI opens a copy of its table with
// one entry changed.
#pragma once

namespace lull::wait {

// The fabrics that this thread opens from the first call to the second are MPI's.
void StartHookingFabrics();
void StopHookingFabrics();

}  // namespace lull::wait
