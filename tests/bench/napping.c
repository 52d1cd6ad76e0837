/* The usual home-made cure for spinning, as a peer: test, and nap for twice as long, up to 1 ms. */
#include <mpi.h>
#include <time.h>

int MPI_Recv(void* room, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
             MPI_Status* status) {
  MPI_Request request;
  int code = PMPI_Irecv(room, count, type, from, tag, comm, &request);
  int done = 0;
  for (long nap = 1000; code == MPI_SUCCESS; nap = nap < 500000 ? 2 * nap : 1000000) {
    code = PMPI_Test(&request, &done, status);
    if (done) break;
    nanosleep(&(struct timespec){0, nap}, NULL);
  }
  return code;
}
