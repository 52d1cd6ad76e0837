/* A farm of TASKS tasks whose workers die:  mortal_farm JOB TASKS DEATH
 * JOB is "-" for none. A rank that takes task DEATH is killed, or with "once:N" only the first. */
#include <lull/mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int once = strncmp(argv[3], "once:", 5) == 0;
  const int death = atoi(argv[3] + (once ? 5 : 0));
  lull_client* lull;
  lull_mpi_attach(MPI_COMM_WORLD, strcmp(argv[1], "-") ? argv[1] : NULL, &lull);
  for (int i = 0; rank == 0 && i < atoi(argv[2]); i++) {
    lull_submit(lull, "q", &i, sizeof i, NULL, NULL);
  }

  lull_task task;
  while ((rank > 0 || size == 1) && lull_take(lull, "q", LULL_FOREVER, &task) == LULL_OK) {
    const int number = *(const int*)task.data;
    if (number == death && (!once || task.attempt == 1)) {
      lull_sync(lull);
      raise(SIGKILL);
    }
    lull_finish(lull, task.id, &number, sizeof number);
    printf("ran %d\n", number);
    fflush(stdout);
  }

  int sum = 0;
  lull_result result;
  while (lull_collect(lull, "q", LULL_FOREVER, &result) == LULL_OK) {
    if (result.outcome == LULL_DONE) sum += *(const int*)result.data;
    if (result.outcome != LULL_DONE) {
      printf("task %zu: %s\n", result.index, (const char*)result.data);
    }
  }
  if (rank == 0) printf("sum %d\n", sum);
  fflush(stdout);
  lull_detach(lull);
  /* MPICH's MPI_Finalize never returns once a rank has died. */
  return getenv("SKIP_FINALIZE") ? 0 : MPI_Finalize();
}
