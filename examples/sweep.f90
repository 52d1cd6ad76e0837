! sweep_before.f90 on Lull. A worker that meets a bad case reports it and leaves.
program sweep
  use mpi_f08
  use lull
  use sweep_model
  implicit none
  type(lull_client) :: client
  integer :: rank

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call lull_mpi_attach(MPI_COMM_WORLD, client)
  if (rank == 0) call master()
  if (rank /= 0) call worker()
  call MPI_Finalize()

contains

  subroutine master()
    type(lull_result) :: result
    real(8) :: anomalies(cases)
    logical :: solved(cases)
    integer :: case

    solved = .false.
    call lull_submit_many(client, 'cases', [(case, case=1, cases)])
    do while (lull_collect(client, 'cases', result) == LULL_OK)
      case = int(result%index) + 1
      solved(case) = result%outcome == LULL_DONE
      if (solved(case)) then
        call lull_unpack(result, anomalies(case))
      else
        print '(a, i0, 2a)', 'case ', case, ' failed: ', lull_text(result)
      end if
    end do
    call report(anomalies, solved)
  end subroutine

  subroutine worker()
    type(lull_task) :: task
    integer :: case
    real(8) :: anomaly
    do while (lull_take(client, 'cases', task) == LULL_OK)
      call lull_unpack(task, case)
      if (.not. solve(case, anomaly)) then
        call lull_fail(client, task%id, 'the orbit is not closed')
        exit
      end if
      call lull_finish(client, task%id, anomaly)
    end do
  end subroutine
end program
