// Lull for MPI programs in C++20.
#pragma once

#include <lull/mpi.h>

#include <lull/lull.hpp>

namespace lull {
inline namespace api {

// As lull_mpi_attach, but errors are thrown. The client may outlive MPI_Finalize.
inline Client Attach(MPI_Comm comm, Name job = nullptr) {
  return Client::Made(lull_mpi_try_attach, comm, job);
}

}  // namespace api
}  // namespace lull
