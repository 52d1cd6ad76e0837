/* Every rank works on short tasks:  busy_farm TASK_US COUNT
 * Prints how much of the cores' time went into the tasks, and how long attaching took. */
#include <lull/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int size;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const double seconds = atof(argv[1]) * 1e-6;
  const int count = atoi(argv[2]);
  lull_client* lull;
  MPI_Barrier(MPI_COMM_WORLD);
  const double before = MPI_Wtime();
  lull_mpi_attach(MPI_COMM_WORLD, NULL, &lull);

  const double start = MPI_Wtime();
  for (int i = 0; i < count && rank == 0; i++) lull_submit(lull, "q", &i, sizeof i, NULL, NULL);
  lull_task task;
  while (lull_take(lull, "q", LULL_FOREVER, &task) == LULL_OK) {
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) continue;
    lull_finish(lull, task.id, task.data, task.size);
  }
  int done = 0;
  lull_result result;
  while (lull_collect(lull, "q", LULL_FOREVER, &result) == LULL_OK) {
    done += result.outcome == LULL_DONE;
  }
  if (rank == 0) {
    printf("percent=%.1f attach_ms=%.2f\n", 100 * seconds * count / size / (MPI_Wtime() - start),
           (start - before) * 1e3);
  }
  MPI_Finalize();
  return rank == 0 && done != count;
}
