/* Calls that not every MPI has, one group for each argument. It prints "lacking" without them. */
#include <signal.h>

#include "asleep.h"
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define WORLD MPI_COMM_WORLD
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define HAS_MPI_4
#endif

#ifdef HAS_MPI_4
/* Long enough for naps of a quarter of a second. */
static void await_deep_sleep(int pid, const char* where) {
  await_sleep(pid, where);
  usleep(1500000);
}

static void isendrecv(int rank, const int* pids) {
  int in = 0;
  MPI_Request request;
  if (rank == 0) await_deep_sleep(pids[1], "Wait");
  MPI_Isendrecv(&rank, 1, MPI_INT, 1 - rank, 0, &in, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  /* So that nothing else of this rank's rings the other. */
  if (rank == 0) usleep(500000);
}

static void partitioned(int rank, const int* pids) {
  int data[16] = {0};
  MPI_Request request;
  MPI_Status status;
  if (rank == 0) MPI_Psend_init(data, 2, 8, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
  if (rank == 1) MPI_Precv_init(data, 2, 8, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  if (rank == 0) await_sleep(pids[1], "Waitall"), MPI_Pready_range(0, 1, request);
  MPI_Waitall(1, &request, &status);
  MPI_Request_free(&request);
}
#endif

#ifdef OMPI_HAVE_MPI_EXT_FTMPI
/* Rank 2 dies, rank 0 revokes the receive of rank 1, and they go on by themselves. */
static void recover(int rank, const int* pids) {
  MPI_Comm all;
  MPI_Comm rest;
  MPI_Comm_dup(WORLD, &all);
  MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
  MPI_Barrier(all);
  if (rank == 2) await_sleep(pids[0], "Recv"), await_sleep(pids[1], "Recv"), raise(SIGKILL);
  MPI_Recv(NULL, 0, MPI_INT, rank == 0 ? 2 : 0, 0, all, MPI_STATUS_IGNORE);
  if (rank == 0) {
    await_deep_sleep(pids[1], "Recv");
    MPIX_Comm_revoke(all);
    usleep(500000);
    await_sleep(pids[1], "Comm_shrink");
  }
  MPIX_Comm_shrink(all, &rest);
  if (rank == 1) await_sleep(pids[0], "Barrier");
  MPI_Barrier(rest);
}
#endif

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(WORLD, &rank);
  int pids[3];
  const int pid = getpid();
  MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, WORLD);
  void (*run)(int, const int*) = NULL;
#ifdef HAS_MPI_4
  if (strcmp(argv[1], "isendrecv") == 0) run = isendrecv;
  if (strcmp(argv[1], "partitioned") == 0) run = partitioned;
#endif
#ifdef OMPI_HAVE_MPI_EXT_FTMPI
  if (strcmp(argv[1], "recover") == 0) run = recover;
#endif
  if (run) run(rank, pids);
  MPI_Finalize();
  if (rank == 0) puts(run ? "done" : "lacking");
  return 0;
}
