/* A task farm in which every rank computes, rank 0 too. */
#include <lull/mpi.h>

#include "mandelbrot.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const stopwatch start = start_stopwatch();

  lull_client* lull;
  lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);
  if (rank == 0) {
    for (int row = 0; row < ROWS; row++) lull_submit(lull, "rows", &row, sizeof row, NULL, NULL);
  }

  lull_task task;
  while (lull_take(lull, "rows", LULL_FOREVER, &task) == LULL_OK) {
    const long pixels = pixels_inside(*(const int*)task.data);
    lull_finish(lull, task.id, &pixels, sizeof pixels);
  }

  long inside = 0;
  lull_result result;
  while (lull_collect(lull, "rows", LULL_FOREVER, &result) == LULL_OK) {
    if (result.outcome != LULL_DONE) MPI_Abort(MPI_COMM_WORLD, 1);
    inside += *(const long*)result.data;
  }
  lull_detach(lull);

  report(rank, inside, start);
  MPI_Finalize();
  return 0;
}
