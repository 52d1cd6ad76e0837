/* Plain MPI on two or more hosts, steered through rank 0's input. For each line, the last rank
 * starts to wait in the way that it names. After a further line, rank 0 ends that wait, and says so
 * once it has heard back. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TAG = 7, LARGE = 1 << 20 };

static char data[LARGE];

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
  for (;;) {
    char way[16] = "";
    if (rank == 0 && scanf("%15s", way) != 1) way[0] = '\0';
    MPI_Bcast(way, sizeof way, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (way[0] == '\0') break;
    if (rank == 0 && scanf("%*s") != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    meet(way, rank == last, rank == 0 ? last : rank == last ? 0 : -1);
    if (rank == last) MPI_Send(NULL, 0, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    if (rank != 0) continue;
    MPI_Recv(NULL, 0, MPI_CHAR, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    puts("met");
    fflush(stdout);
  }
  /* Without these, Debian's MPICH often hangs in MPI_Finalize across hosts. */
  MPI_Barrier(MPI_COMM_WORLD);
  usleep(100000);
  return MPI_Finalize();
}
