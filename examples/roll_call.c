/* Rank 0 asks each rank a question and gathers the replies. A queue for each rank aims the task. */
#include <lull/mpi.h>
#include <stdio.h>

static const char* inbox(int rank) {
  static char name[32];
  snprintf(name, sizeof name, "rank-%d", rank);
  return name;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  lull_client* lull;
  lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);

  if (rank == 0) {
    const int factor = 7;
    for (int to = 1; to < size; to++) {
      lull_submit(lull, inbox(to), &factor, sizeof factor, NULL, NULL);
    }
    for (int from = 1; from < size; from++) {
      lull_result reply;
      lull_collect(lull, inbox(from), LULL_FOREVER, &reply);
      printf("rank %d says: %s\n", from, (const char*)reply.data);
    }
  } else {
    lull_task question;
    while (lull_take(lull, inbox(rank), LULL_FOREVER, &question) == LULL_OK) {
      const int factor = *(const int*)question.data;
      char reply[64];
      const int length = snprintf(reply, sizeof reply, "%d x %d = %d", rank, factor, rank * factor);
      lull_finish(lull, question.id, reply, (size_t)length);
    }
  }
  lull_detach(lull);
  MPI_Finalize();
  return 0;
}
