/* The ranks of any number of launches call one long-lived server, such as factor.py, as guests. */
#include <lull/lull.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char number[32];
  const int length = snprintf(number, sizeof number, "%d", 360 + rank);

  lull_client* lull;
  lull_result reply;
  if (lull_connect("factoring", &lull) != LULL_OK ||
      lull_call(lull, "numbers", number, (size_t)length, LULL_FOREVER, &reply) != LULL_OK) {
    fprintf(stderr, "ask: %s\n", lull_error());
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
  printf("%s %s %s\n", number,
         reply.outcome == LULL_DONE ? "=" : "failed:", (const char*)reply.data);
  lull_detach(lull);
  MPI_Finalize();
  return 0;
}
