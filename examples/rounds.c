/* An iterative solver: Jacobi's method for Ax = b, with a task for each row and a queue for each
 * round. Between rounds, MPI broadcasts the new x. */
#include <lull/mpi.h>
#include <math.h>
#include <stdio.h>

enum { N = 16 };

static double a(int row, int column) { return row == column ? N : 1.0 / (1 + row + column); }

/* b is chosen so that the solution is 1, 2, 3 and so on. */
static double relax(int row, const double* x) {
  double sum = 0;
  for (int j = 0; j < N; j++) sum += a(row, j) * (j + 1) - (j == row ? 0 : a(row, j) * x[j]);
  return sum / a(row, row);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  lull_client* lull;
  lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);

  struct {
    double x[N];
    double change;
  } state = {.change = 1};
  for (int round = 0; state.change > 1e-10; round++) {
    char queue[32];
    snprintf(queue, sizeof queue, "round-%d", round);
    for (int row = 0; row < N && rank == 0; row++) {
      lull_submit(lull, queue, &row, sizeof row, NULL, NULL);
    }

    /* The queue ends for all ranks at once, so none spins for long in the broadcast. */
    lull_task task;
    while (lull_take(lull, queue, LULL_FOREVER, &task) == LULL_OK) {
      const double value = relax(*(const int*)task.data, state.x);
      lull_finish(lull, task.id, &value, sizeof value);
    }

    state.change = 0;
    lull_result result;
    while (lull_collect(lull, queue, LULL_FOREVER, &result) == LULL_OK) {
      if (result.outcome != LULL_DONE) MPI_Abort(MPI_COMM_WORLD, 1);
      const double value = *(const double*)result.data;
      state.change = fmax(state.change, fabs(value - state.x[result.index]));
      state.x[result.index] = value;
    }
    MPI_Bcast(&state, sizeof state, MPI_BYTE, 0, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("x = %.6f, %.6f, ..., %.6f\n", state.x[0], state.x[1], state.x[N - 1]);
  MPI_Finalize();
  return 0;
}
