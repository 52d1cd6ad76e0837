/* Ways to attach, one for each argument. Each rank prints what it saw. */
#include <lull/mpi.h>
#include <stdio.h>
#include <string.h>

static int rank;

/* Every member submits its world rank, and counts what comes back. */
static void farm(MPI_Comm comm) {
  lull_client* lull;
  lull_mpi_attach(comm, NULL, &lull);
  lull_submit(lull, "q", &rank, sizeof rank, NULL, NULL);
  lull_task task;
  int taken_sum = 0;
  while (lull_take(lull, "q", LULL_FOREVER, &task) == LULL_OK) {
    taken_sum += *(const int*)task.data;
    lull_finish(lull, task.id, task.data, task.size);
  }
  lull_result result;
  lull_collect(lull, "q", LULL_FOREVER, &result);
  printf("rank %d got %d took %d\n", rank, *(const int*)result.data, taken_sum);
  lull_detach(lull);
}

static void halves(int joined) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comm);
  if (joined) MPI_Intercomm_create(comm, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comm);
  farm(comm);
}

/* Rank 1 finalizes with a task in its hands. */
static void finalize_holding(lull_client* lull) {
  lull_task task;
  if (rank == 1) {
    lull_submit(lull, "q", "x", 1, NULL, NULL);
    lull_take(lull, "q", LULL_FOREVER, &task);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0 && lull_take(lull, "q", LULL_FOREVER, &task) == LULL_OK) {
    printf("attempt %d\n", task.attempt);
  }
}

/* Rank 0 waits for its input to end, rank 1 leaves early, and the others wait for tasks. */
static void idle(lull_client* lull) {
  lull_task task;
  if (rank == 0) getchar();
  if (rank != 1) lull_take(lull, "q", LULL_FOREVER, &task);
}

/* Its errors are returned, as in C++ and Fortran, and its last call is refused only later. */
static void refused_late(void) {
  lull_client* lull;
  lull_task task;
  lull_mpi_try_attach(MPI_COMM_WORLD, NULL, &lull);
  lull_take(lull, "q", LULL_FOREVER, &task);
  if (rank == 1) lull_submit(lull, "q", "x", 1, NULL, NULL);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const char* name = argv[1];
  lull_client* lull = NULL;
  if (strcmp(name, "world") == 0) {
    farm(MPI_COMM_WORLD);
  } else if (strcmp(name, "split") == 0 || strcmp(name, "inter") == 0) {
    halves(strcmp(name, "inter") == 0);
  } else if (strcmp(name, "refused") == 0) {
    refused_late();
  } else if (strcmp(name, "codes") == 0) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    lull_code code = lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);
    if (code == LULL_OK) code = lull_finish(lull, 7, NULL, 0);
    printf("code %d: %s\n", code, lull_error());
  } else {
    lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);
    if (strcmp(name, "abort") == 0) lull_finish(lull, 7, NULL, 0);
    if (strcmp(name, "finalize") == 0) finalize_holding(lull);
    if (strcmp(name, "idle") == 0) idle(lull);
  }
  fflush(stdout);
  MPI_Finalize();
  return lull != NULL && lull_detach(lull) != LULL_OK;
}
