/* The job of farm.c without Lull: rank 0 hands out rows, and spins in MPI_Recv in between. */
#include "mandelbrot.h"

enum { NO_MORE = -1 };

static long master(int workers) {
  long inside = 0;
  for (int next = 0; workers > 0;) {
    long pixels;
    MPI_Status from;
    MPI_Recv(&pixels, 1, MPI_LONG, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &from);
    inside += pixels;
    const int row = next < ROWS ? next++ : NO_MORE;
    if (row == NO_MORE) workers--;
    MPI_Send(&row, 1, MPI_INT, from.MPI_SOURCE, 0, MPI_COMM_WORLD);
  }
  return inside;
}

static void worker(void) {
  for (long pixels = 0;;) {
    int row;
    MPI_Send(&pixels, 1, MPI_LONG, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&row, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (row == NO_MORE) return;
    pixels = pixels_inside(row);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size < 2) {
    fputs("farm_classic: a master needs workers; run at least 2 ranks\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  const stopwatch start = start_stopwatch();
  long inside = 0;
  if (rank == 0) {
    inside = master(size - 1);
  } else {
    worker();
  }
  report(rank, inside, start);
  MPI_Finalize();
  return 0;
}
