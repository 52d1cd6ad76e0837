/* Lull for MPI programs. Link with `pkg-config --libs lull-mpi`. */
#ifndef LULL_MPI_H_
#define LULL_MPI_H_

#include <lull/lull.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Makes the ranks of `comm` the members of one job. Collective: all succeed, or all get the same
 * error. Rank 0's `job` names it, and null leaves it unnamed. Of an intercommunicator, the ranks of
 * both groups become members.
 *
 * As in MPI, an error here or in any later call prints its message and aborts the MPI job. For
 * codes, give `comm` the error handler MPI_ERRORS_RETURN first, or call lull_return_errors.
 *
 * MPI_Finalize detaches. A wait in Lull does not progress MPI, and Lull cannot see a wait in MPI:
 * before a rank waits in MPI for others that are taking from a queue, it must close that queue. */
lull_code lull_mpi_attach(MPI_Comm comm, const char* job, lull_client** client);

/* The same, but errors are always returned. */
lull_code lull_mpi_try_attach(MPI_Comm comm, const char* job, lull_client** client);

/* The same for the Fortran module, which has an integer handle. */
lull_code lull_mpi_try_attach_fortran(int comm, const char* job, lull_client** client);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif /* LULL_MPI_H_ */
