! The module that Fortran programs use: Lull's calls, and lull_mpi_attach for either kind of
! communicator. It shows only names that begin with lull_.
module lull
  use lull_api
  implicit none
  private

  public :: LULL_OK, LULL_FINISHED, LULL_TIMEOUT, LULL_INVALID, LULL_TOO_LARGE, LULL_NO_BROKER, &
    LULL_NO_JOB, LULL_BUSY, LULL_CLOSED, LULL_STALLED, LULL_DIED, LULL_CHANGED, LULL_LIMIT, &
    LULL_STORAGE, LULL_UNSUPPORTED, LULL_SYSTEM, LULL_DONE, LULL_FAILED, LULL_CANCELLED, &
    LULL_TASKS, LULL_RESULTS, LULL_FOREVER, LULL_NO_PARENT
  public :: lull_id, lull_client, lull_task, lull_result
  public :: lull_mpi_attach, lull_create, lull_connect, lull_clone, lull_sync, lull_detach, &
    lull_submit, lull_submit_many, lull_close, lull_stop, lull_set_attempts, lull_keep_open, &
    lull_take, lull_take_many, lull_take_any, lull_finish, lull_finish_many, lull_fail, &
    lull_collect, lull_collect_many, lull_call, lull_map, lull_descriptor, lull_value_set, &
    lull_value_add, lull_value_min, lull_value_max, lull_value_get, lull_unpack, lull_text, &
    lull_count, lull_error

  ! The MPI standard fixes this declaration, and Fortran takes two such for the same type. So this
  ! module needs no MPI's own.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  interface lull_mpi_attach
    module procedure attach_integer, attach_f08
  end interface

  interface
    integer(c_int) function c_attach(comm, job, client) bind(c, name='lull_mpi_try_attach_fortran')
      import
      integer(c_int), value :: comm
      character(kind=c_char), intent(in), optional :: job(*)
      type(c_ptr), intent(out) :: client
    end function
  end interface

contains

  subroutine attach_integer(comm, client, job, stat)
    integer, intent(in) :: comm
    type(lull_client), intent(out) :: client
    character(*), intent(in), optional :: job
    integer, intent(out), optional :: stat
    if (present(job)) then
      call check(c_attach(comm, trim(job)//c_null_char, client%handle), stat)
    else
      call check(c_attach(comm, client=client%handle), stat)
    end if
  end subroutine

  subroutine attach_f08(comm, client, job, stat)
    type(MPI_Comm), intent(in) :: comm
    type(lull_client), intent(out) :: client
    character(*), intent(in), optional :: job
    integer, intent(out), optional :: stat
    call attach_integer(comm%MPI_VAL, client, job, stat)
  end subroutine
end module
