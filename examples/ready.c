/* Workers wait in a "ready" state, at no cost, until rank 0 has read a line and sets them running.
 * A queue that ends is the signal: it wakes all who wait for it at once. */
#include <lull/mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  lull_client* lull;
  lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);

  double speed = 1;
  lull_task none;
  if (rank == 0) {
    puts("The workers are ready. Type a speed to set them running.");
    fflush(stdout);
    if (scanf("%lf", &speed) == 1) lull_value_set(lull, "speed", speed, NULL);
    lull_stop(lull, "ready");
  } else if (lull_take(lull, "ready", LULL_FOREVER, &none) == LULL_FINISHED) {
    lull_value_get(lull, "speed", &speed);
    printf("rank %d runs at speed %g\n", rank, speed);
  }
  MPI_Finalize();
  return 0;
}
