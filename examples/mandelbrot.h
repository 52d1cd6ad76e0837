/* The work of the two farms: the area of the Mandelbrot set, one row of pixels for each task. Rows
 * differ a hundredfold in cost, so they must be handed out as workers come free. */
#ifndef MANDELBROT_H_
#define MANDELBROT_H_

#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { ROWS = 600, COLUMNS = 1200, ITERATIONS = 4000 };

static double computing_seconds;

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static long pixels_inside(int row) {
  const double start = cpu_seconds();
  const double y0 = 1.25 * (row + 0.5) / ROWS;
  long inside = 0;
  for (int column = 0; column < COLUMNS; column++) {
    const double x0 = -2 + 2.5 * (column + 0.5) / COLUMNS;
    double x = 0;
    double y = 0;
    int step = 0;
    for (; step < ITERATIONS && x * x + y * y <= 4; step++) {
      const double next_x = x * x - y * y + x0;
      y = 2 * x * y + y0;
      x = next_x;
    }
    inside += step == ITERATIONS;
  }
  computing_seconds += cpu_seconds() - start;
  return inside;
}

typedef struct {
  double wall, cpu;
} stopwatch;

static stopwatch start_stopwatch(void) { return (stopwatch){MPI_Wtime(), cpu_seconds()}; }

/* Collective. Rank 0 prints the answer, the time, and the CPU that did not go into computing. */
static void report(int rank, long inside, stopwatch start) {
  const double seconds = MPI_Wtime() - start.wall;
  const double mine = cpu_seconds() - start.cpu - computing_seconds;
  double waiting = 0;
  MPI_Reduce(&mine, &waiting, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  printf("area %.6f in %.2f s, with %.2f s of CPU spent waiting\n",
         6.25 * (double)inside / ROWS / COLUMNS, seconds, waiting);
}

#endif
