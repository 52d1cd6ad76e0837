/* Ranks that spin by themselves, in the way that the first argument names. Rank 0 releases them
 * once all that should sleep do: with "asleep" those that poll too. With "late" it takes 1 s. */
#include <sched.h>

#include "asleep.h"

#define WORLD MPI_COMM_WORLD
enum { MOST_RANKS = 16 };

static int rank;
static int size;
static const char* way;

static int is(const char* name) { return strcmp(way, name) == 0; }

static void test_until_done(MPI_Request* request) {
  for (int done = 0; !done;) MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

static void probe_loop(void) {
  for (int found = 0; !found;) {
    MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
    if (is("yielding")) sched_yield();
    if (is("sending")) MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    if (is("working")) {
      for (const double end = MPI_Wtime() + 50e-6; MPI_Wtime() < end;) continue;
    }
  }
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 1 tests a send that rank 2 will receive only after its release. */
static void pending_send(void) {
  MPI_Request request;
  if (rank == 1) MPI_Issend(NULL, 0, MPI_INT, 2, 0, WORLD, &request), test_until_done(&request);
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
  for (int from = 0; from < 2 && rank == 2; from++) {
    MPI_Recv(NULL, 0, MPI_INT, from, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  way = argv[1];
  int pids[MOST_RANKS];
  const int pid = getpid();
  MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, WORLD);
  if (rank == 0 && strcmp(argv[2], "late") == 0) sleep(1);
  for (int other = 1; other < size && rank == 0; other++) {
    if (strcmp(argv[2], "asleep") == 0 || (is("pending") && other == 2)) {
      await_sleep(pids[other], way);
    }
  }
  MPI_Request request;
  if (is("pending")) {
    pending_send();
  } else if (is("barrier")) {
    MPI_Ibarrier(WORLD, &request), test_until_done(&request);
  } else if (rank > 0) {
    probe_loop();
  } else {
    for (int other = 1; other < size; other++) MPI_Send(NULL, 0, MPI_INT, other, 0, WORLD);
  }
  return MPI_Finalize();
}
