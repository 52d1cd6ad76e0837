! A classic master and workers, to compare with sweep.f90. The master spins in MPI_Waitany.
program sweep_before
  use mpi_f08
  use sweep_model
  implicit none
  integer, parameter :: no_more = 0, tag_done = 1, tag_failed = 2
  integer :: rank, ranks

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (rank == 0) call master(ranks - 1)
  if (rank /= 0) call worker()
  call MPI_Finalize()

contains

  subroutine master(workers)
    integer, intent(in) :: workers
    type(MPI_Request) :: requests(workers)
    type(MPI_Status) :: status
    real(8), asynchronous :: answers(workers)
    real(8) :: anomalies(cases)
    logical :: solved(cases)
    integer :: running(workers), started, next, w

    solved = .false.
    requests = MPI_REQUEST_NULL
    started = 0
    next = 0
    do
      if (started < workers) then
        started = started + 1
        w = started
      else
        call MPI_Waitany(workers, requests, w, status)
        if (w == MPI_UNDEFINED) exit
        if (status%MPI_TAG == tag_failed) then
          print '(a, i0, a)', 'case ', running(w), ' failed: the orbit is not closed'
          cycle
        end if
        anomalies(running(w)) = answers(w)
        solved(running(w)) = .true.
      end if
      next = next + 1
      running(w) = merge(next, no_more, next <= cases)
      call MPI_Send(running(w), 1, MPI_INTEGER, w, 0, MPI_COMM_WORLD)
      if (running(w) == no_more) cycle
      call MPI_Irecv(answers(w), 1, MPI_REAL8, w, MPI_ANY_TAG, MPI_COMM_WORLD, requests(w))
    end do
    call report(anomalies, solved)
  end subroutine

  subroutine worker()
    integer :: case, tag
    real(8) :: anomaly
    do
      call MPI_Recv(case, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      if (case == no_more) exit
      tag = merge(tag_done, tag_failed, solve(case, anomaly))
      call MPI_Send(anomaly, 1, MPI_REAL8, 0, tag, MPI_COMM_WORLD)
      if (tag == tag_failed) exit
    end do
  end subroutine
end program
