/* Plain MPI on two or more hosts, steered through rank 0's input. For each line, the last rank
 * starts to wait in the way that it names. After a further line, rank 0 ends that wait, and says so
 * once it has heard back. At the end each rank reports the longest time from such a line to the end
 * of its own wait, which is true only where the hosts share a clock, as those of the tests do. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { TAG = 7, LARGE = 1 << 20 };

static char data[LARGE];

/* What rank 0 broadcasts. */
struct order {
  char way[16];
  double read_at;    /* when it read this line */
  double last_go_at; /* and the one that ended the previous wait */
};

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

static double larger(double a, double b) { return a > b ? a : b; }

static void meet(const char* way, int waits, int other) {
  MPI_Request request;
  if (strcmp(way, "barrier") == 0) {
    MPI_Barrier(MPI_COMM_WORLD);
  } else if (other < 0) {
    return;
  } else if (strcmp(way, "recv") == 0 ? waits : !waits) {
    MPI_Recv(data, LARGE, MPI_CHAR, other, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (strcmp(way, "isend") == 0) {
    MPI_Isend(data, LARGE, MPI_CHAR, other, TAG, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Ssend(data, 1, MPI_CHAR, other, TAG, MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  int last;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &last);
  last--;
  struct order order = {"", 0, 0};
  double met_at = 0;
  double late = 0;
  for (;;) {
    if (rank == 0 && scanf("%15s", order.way) != 1) order.way[0] = '\0';
    order.read_at = now_ms();
    MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, MPI_COMM_WORLD);
    late = larger(late, larger(now_ms() - order.read_at, met_at - order.last_go_at));
    if (order.way[0] == '\0') break;
    if (rank == 0 && scanf("%*s") != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    order.last_go_at = now_ms();
    meet(order.way, rank == last, rank == 0 ? last : rank == last ? 0 : -1);
    met_at = now_ms();
    if (rank == last) MPI_Send(NULL, 0, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    if (rank != 0) continue;
    MPI_Recv(NULL, 0, MPI_CHAR, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    puts("met");
    fflush(stdout);
  }
  fprintf(stderr, "rank %d was late by at most %.0f ms\n", rank, late);
  /* Without these, Debian's MPICH often hangs in MPI_Finalize across hosts. */
  MPI_Barrier(MPI_COMM_WORLD);
  usleep(100000);
  return MPI_Finalize();
}
