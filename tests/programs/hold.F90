! Rank 1 waits in a receive until rank 0 has read a line. BINDING picks MPI's Fortran binding.
program hold
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  integer :: rank, number, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  print '(a, i0)', 'pid ', getpid()
  flush (6)
  if (rank == 0) then
    read *, number
    call MPI_Send(number, 1, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
  else
    call MPI_Recv(number, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    print '(a, i0)', 'got ', number
  end if
  call MPI_Finalize(error)
end program
