/* Groups of ranks work on one task together. Only their leaders are members of the job. The others
 * wait in MPI_Bcast, so run it under `lull exec` to let them sleep too. */
#include <lull/mpi.h>
#include <stdio.h>

enum { GROUP_SIZE = 2, NO_MORE = -1 };

/* Collective: the leader's n goes in, and the leader gets the sum of squares up to it. */
static long sum_of_squares(long* n, MPI_Comm group) {
  int rank;
  int size;
  MPI_Comm_rank(group, &rank);
  MPI_Comm_size(group, &size);
  MPI_Bcast(n, 1, MPI_LONG, 0, group);
  long part = 0;
  long sum = 0;
  for (long i = rank + 1; i <= *n; i += size) part += i * i;
  MPI_Reduce(&part, &sum, 1, MPI_LONG, MPI_SUM, 0, group);
  return sum;
}

static void lead(MPI_Comm leaders, MPI_Comm group, int submits) {
  lull_client* lull;
  lull_mpi_attach(leaders, NULL, &lull);
  for (long n = 1; n <= 20 && submits; n++) lull_submit(lull, "sums", &n, sizeof n, NULL, NULL);

  lull_task task;
  while (lull_take(lull, "sums", LULL_FOREVER, &task) == LULL_OK) {
    const long sum = sum_of_squares(&(long){*(const long*)task.data}, group);
    lull_finish(lull, task.id, &sum, sizeof sum);
  }
  sum_of_squares(&(long){NO_MORE}, group);

  long total = 0;
  lull_result result;
  while (lull_collect(lull, "sums", LULL_FOREVER, &result) == LULL_OK) {
    if (result.outcome != LULL_DONE) MPI_Abort(MPI_COMM_WORLD, 1);
    total += *(const long*)result.data;
  }
  if (submits) printf("total %ld\n", total);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int leads = rank % GROUP_SIZE == 0;
  MPI_Comm group;
  MPI_Comm leaders;
  MPI_Comm_split(MPI_COMM_WORLD, rank / GROUP_SIZE, rank, &group);
  MPI_Comm_split(MPI_COMM_WORLD, leads ? 0 : MPI_UNDEFINED, rank, &leaders);
  if (leads) lead(leaders, group, rank == 0);
  for (long n = 0; !leads && n != NO_MORE;) sum_of_squares(&n, group);
  MPI_Finalize();
  return 0;
}
