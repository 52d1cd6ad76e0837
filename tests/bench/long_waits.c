/* Each rank from 1 to 6 waits 10 s for rank 0, in another kind of call, and prints the CPU share of
 * its whole process from second 4 to second 9. With an argument it asks for MPI_THREAD_MULTIPLE. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { RECV = 1, PROBE, SSEND, SEND, ALLREDUCE, FINALIZE, LARGE = 1 << 22 };

static char large[LARGE];

static void* measure(void* call) {
  sleep(4);
  const clock_t before = clock();
  sleep(5);
  printf("%s=%.3f\n", (char*)call, 100.0 * (double)(clock() - before) / CLOCKS_PER_SEC / 5);
  fflush(stdout);
  return NULL;
}

int main(int argc, char** argv) {
  int given;
  int rank;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &given);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm pair;
  MPI_Comm_split(WORLD, rank == 0 || rank == ALLREDUCE, 0, &pair);
  char* calls[] = {"", "Recv", "Probe", "Ssend", "Send", "Allreduce", "Finalize"};
  pthread_t measuring;
  if (rank > 0) pthread_create(&measuring, NULL, measure, calls[rank]);
  if (rank == 0) {
    sleep(10);
    MPI_Send(NULL, 0, MPI_CHAR, RECV, 0, WORLD);
    MPI_Send(NULL, 0, MPI_CHAR, PROBE, 0, WORLD);
    MPI_Recv(large, LARGE, MPI_CHAR, SSEND, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(large, LARGE, MPI_CHAR, SEND, 0, WORLD, MPI_STATUS_IGNORE);
  }
  if (rank == PROBE) MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == RECV || rank == PROBE) MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == SSEND) MPI_Ssend(large, 1, MPI_CHAR, 0, 0, WORLD);
  if (rank == SEND) MPI_Send(large, LARGE, MPI_CHAR, 0, 0, WORLD);
  if (rank == 0 || rank == ALLREDUCE) MPI_Allreduce(&rank, &given, 1, MPI_INT, MPI_SUM, pair);
  return MPI_Finalize();
}
