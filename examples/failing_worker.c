/* One worker meets an error, reports it and leaves. The others finish, and rank 0 says what failed.
 */
#include <lull/mpi.h>
#include <math.h>
#include <stdio.h>

enum { CASES = 100, BAD_CASE = 42 };

static void work(lull_client* lull) {
  lull_task task;
  while (lull_take(lull, "cases", LULL_FOREVER, &task) == LULL_OK) {
    const double square = *(const double*)task.data;
    if (square < 0) {
      lull_fail(lull, task.id, "no real root");
      return;
    }
    const double root = sqrt(square);
    lull_finish(lull, task.id, &root, sizeof root);
  }
}

static void report(lull_client* lull) {
  int done = 0;
  double sum = 0;
  lull_result result;
  while (lull_collect(lull, "cases", LULL_FOREVER, &result) == LULL_OK) {
    if (result.outcome == LULL_DONE) {
      done++;
      sum += *(const double*)result.data;
    } else {
      printf("case %zu failed: %s\n", result.index, (const char*)result.data);
    }
  }
  printf("%d of %d cases done, sum %.0f\n", done, CASES, sum);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  lull_client* lull;
  lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);

  if (rank == 0) {
    for (int i = 0; i < CASES; i++) {
      const double square = i == BAD_CASE ? -1 : i * i;
      lull_submit(lull, "cases", &square, sizeof square, NULL, NULL);
    }
    report(lull);
  } else {
    work(lull);
  }
  /* This detaches, and then sleeps until every rank has come. */
  MPI_Finalize();
  return 0;
}
