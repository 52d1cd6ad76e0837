// From a communicator to a job. MPI carries only the invitation and the verdict.
#include <lull/bridge.h>
#include <lull/mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <thread>

#include "finalize.h"

namespace {

// MPI_Wait would spin while rank 0 reads its input, or while the broker starts.
void Await(MPI_Request& request) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kLongestNap = std::chrono::milliseconds(20);
  constexpr int kTestsPerNap = 4;  // a collective may need several to move one step
  const Clock::time_point start = Clock::now();
  for (int done = 0, tests = 1;; ++tests) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return;
    if (tests % kTestsPerNap == 0) {
      std::this_thread::sleep_for(std::min((Clock::now() - start) / 16, kLongestNap));
    }
  }
}

template <class Plain>
void Broadcast(Plain& value, int root, MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&value, sizeof value, MPI_BYTE, root, comm, &request);
  Await(request);
}

// The answer is for rank 0 alone.
bool SpansNodes(MPI_Comm comm) {
  const std::array<uint64_t, 2> own = {lull_bridge_node(), ~lull_bridge_node()};
  std::array<uint64_t, 2> any{};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ireduce(own.data(), any.data(), own.size(), MPI_UINT64_T, MPI_BOR, 0, comm, &request);
  Await(request);
  return any != own;
}

// Gives every rank the error of the lowest rank that had one.
lull_code Agree(lull_code code, int rank, int size, MPI_Comm comm) {
  int first_to_fail = code == LULL_OK ? size : rank;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &first_to_fail, 1, MPI_INT, MPI_MIN, comm, &request);
  Await(request);
  if (first_to_fail == size) return LULL_OK;
  struct {
    lull_code code;
    std::array<char, 1024> message;
  } error{code, {}};
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  MPI_Get_processor_name(host.data(), &length);
  std::snprintf(error.message.data(), error.message.size(), "%.700s (rank %d on %s)", lull_error(),
                rank, host.data());
  Broadcast(error, first_to_fail, comm);
  return lull_bridge_fail(error.code, error.message.data());
}

lull_code JoinAll(MPI_Comm comm, const char* job, lull_invitation& invitation,
                  lull_client** client) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  const int spans_nodes = SpansNodes(comm) ? 1 : 0;
  lull_code code =
      rank == 0 ? lull_bridge_launch(job, size, spans_nodes, &invitation, client) : LULL_OK;
  Broadcast(invitation, 0, comm);
  if (rank != 0 && invitation.size > 0) code = lull_bridge_join(&invitation, rank, client);
  code = Agree(code, rank, size, comm);
  if (code != LULL_OK && client != nullptr && *client != nullptr) {
    lull_detach(*client);
    *client = nullptr;
  }
  return code;
}

bool MpiIsRunning() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

void Abort(lull_code code) {
  std::fprintf(stderr, "lull: %s\n", lull_error());
  if (MpiIsRunning()) MPI_Abort(MPI_COMM_WORLD, code);
  std::exit(code);
}

bool ReturnsErrors(MPI_Comm comm) {
  if (!MpiIsRunning()) return false;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(comm == MPI_COMM_NULL ? MPI_COMM_WORLD : comm, &handler);
  const bool returns = handler == MPI_ERRORS_RETURN;
  MPI_Errhandler_free(&handler);
  return returns;
}

lull_code Attach(MPI_Comm comm, const char* job, lull_client** client,
                 void (*on_error)(lull_code)) {
  if (client != nullptr) *client = nullptr;
  if (!MpiIsRunning()) {
    return lull_bridge_fail(LULL_INVALID, "attach between MPI_Init and MPI_Finalize");
  }
  if (comm == MPI_COMM_NULL) {
    return lull_bridge_fail(LULL_INVALID, "cannot attach MPI_COMM_NULL; this rank is in no group");
  }
  int is_inter = 0;
  MPI_Comm_test_inter(comm, &is_inter);
  if (is_inter != 0) MPI_Intercomm_merge(comm, 0, &comm);
  lull_invitation invitation{};
  const lull_code code = JoinAll(comm, job, invitation, client);
  if (is_inter != 0) MPI_Comm_free(&comm);
  if (code != LULL_OK) return code;

  const lull_hooks hooks{on_error, lull::ForgetAtFinalize};
  lull_bridge_hook(*client, &hooks);
  lull::LeaveAtFinalize(*client, invitation);
  return LULL_OK;
}

}  // namespace

lull_code lull_mpi_try_attach(MPI_Comm comm, const char* job, lull_client** client) {
  return Attach(comm, job, client, nullptr);
}

lull_code lull_mpi_try_attach_fortran(int comm, const char* job, lull_client** client) {
  return Attach(MpiIsRunning() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, job, client, nullptr);
}

lull_code lull_mpi_attach(MPI_Comm comm, const char* job, lull_client** client) {
  if (ReturnsErrors(comm)) return lull_mpi_try_attach(comm, job, client);
  const lull_code code = Attach(comm, job, client, Abort);
  if (code != LULL_OK) Abort(code);
  return code;
}
