! Lull's calls for Fortran; <lull/lull.h> says what each means. Programs get them with `use lull`.
!
! Data is any scalar or array with no allocatable or pointer parts, and goes as it is. Names lose
! their trailing blanks. The calls that wait are functions that give the code, and wait for ever
! without `seconds`. An error ends the program, unless the call has `stat`.
!
! Whatever takes data is bind(c), because otherwise gfortran 12 loses the length of a string.
module lull_api
  use lull_arguments
  implicit none

  ! Copies the data of a task or a result into a variable of the same size, or that of several into
  ! an array whose last dimension runs over them.
  interface lull_unpack
    module procedure unpack_task, unpack_result, unpack_tasks, unpack_results
  end interface

  ! The data as a string. For a failed result, that is the reason.
  interface lull_text
    module procedure text_of_task, text_of_result
  end interface

  ! How many values like `mold` the data holds.
  interface lull_count
    module procedure count_of_task, count_of_result
  end interface

contains

  subroutine lull_create(client, job, stat)
    type(lull_client), intent(out) :: client
    character(*), intent(in), optional :: job
    integer, intent(out), optional :: stat
    if (present(job)) then
      call check(c_create(trim(job)//c_null_char, client%handle), stat)
    else
      call check(c_create(client=client%handle), stat)
    end if
  end subroutine

  subroutine lull_connect(client, job, stat)
    type(lull_client), intent(out) :: client
    character(*), intent(in) :: job
    integer, intent(out), optional :: stat
    call check(c_connect(trim(job)//c_null_char, client%handle), stat)
  end subroutine

  subroutine lull_clone(client, clone, stat)
    type(lull_client), intent(in) :: client
    type(lull_client), intent(out) :: clone
    integer, intent(out), optional :: stat
    call check(c_clone(client%handle, clone%handle), stat)
  end subroutine

  subroutine lull_sync(client, stat)
    type(lull_client), intent(in) :: client
    integer, intent(out), optional :: stat
    call check(c_sync(client%handle), stat)
  end subroutine

  subroutine lull_detach(client, stat)
    type(lull_client), intent(inout) :: client
    integer, intent(out), optional :: stat
    call check(c_detach(client%handle), stat)
    client%handle = c_null_ptr
  end subroutine

  subroutine lull_submit(client, queue, data, priority, parent, id, stat) bind(c, name='')
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(*), intent(in), target :: data(..)
    real(c_double), intent(in), optional :: priority
    integer(lull_id), intent(in), optional :: parent
    integer(lull_id), intent(out), optional :: id
    integer(c_int), intent(out), optional :: stat
    character(name_room) :: name
    integer(lull_id) :: ids(1)
    type(c_bytes) :: view
    call terminate(queue, name)
    call c_view(data, view)
    call check(c_submit_many(client%handle, name, [view], 1_c_size_t, &
                             options(priority, parent), ids), stat)
    if (present(id)) id = ids(1)
  end subroutine

  ! One task for each index of the last dimension: each element of a vector, or column of a matrix.
  subroutine lull_submit_many(client, queue, data, priority, parent, ids, stat) bind(c, name='')
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(*), intent(in), target :: data(..)
    real(c_double), intent(in), optional :: priority
    integer(lull_id), intent(in), optional :: parent
    integer(lull_id), intent(out), optional :: ids(*)
    integer(c_int), intent(out), optional :: stat
    character(name_room) :: name
    type(c_bytes), allocatable :: tasks(:)
    type(c_bytes) :: view
    call terminate(queue, name)
    allocate (tasks(last_extent(data)))
    call c_view(data, view)
    call cut(view, tasks)
    call check(c_submit_many(client%handle, name, tasks, size(tasks, kind=c_size_t), &
                             options(priority, parent), ids), stat)
  end subroutine

  subroutine lull_close(client, queue, stat)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    integer, intent(out), optional :: stat
    call check(c_close(client%handle, trim(queue)//c_null_char), stat)
  end subroutine

  subroutine lull_stop(client, queue, stat)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    integer, intent(out), optional :: stat
    call check(c_stop(client%handle, trim(queue)//c_null_char), stat)
  end subroutine

  subroutine lull_set_attempts(client, queue, attempts, stat)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    integer, intent(in) :: attempts
    integer, intent(out), optional :: stat
    call check(c_set_attempts(client%handle, trim(queue)//c_null_char, attempts), stat)
  end subroutine

  subroutine lull_keep_open(client, queue, keep, stat)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    logical, intent(in) :: keep
    integer, intent(out), optional :: stat
    call check(c_keep_open(client%handle, trim(queue)//c_null_char, merge(1, 0, keep)), stat)
  end subroutine

  integer function lull_take(client, queue, task, seconds, stat) result(code)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(lull_task), intent(out), target :: task
    real(c_double), intent(in), optional :: seconds
    integer, intent(out), optional :: stat
    character(name_room) :: name
    integer(c_size_t) :: given
    call terminate(queue, name)
    code = c_take_many(client%handle, name, limit(seconds), c_loc(task), 1_c_size_t, given)
    call check(code, stat)
  end function

  integer function lull_take_many(client, queue, tasks, count, seconds, stat) result(code)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(lull_task), intent(out), contiguous, target :: tasks(:)
    integer, intent(out) :: count
    real(c_double), intent(in), optional :: seconds
    integer, intent(out), optional :: stat
    character(name_room) :: name
    integer(c_size_t) :: given
    call terminate(queue, name)
    code = c_take_many(client%handle, name, limit(seconds), c_loc(tasks), &
                      size(tasks, kind=c_size_t), given)
    count = int(given)
    call check(code, stat)
  end function

  integer function lull_collect(client, queue, result, seconds, stat) result(code)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(lull_result), intent(out), target :: result
    real(c_double), intent(in), optional :: seconds
    integer, intent(out), optional :: stat
    character(name_room) :: name
    integer(c_size_t) :: given
    call terminate(queue, name)
    code = c_collect_many(client%handle, name, limit(seconds), c_loc(result), 1_c_size_t, given)
    call check(code, stat)
  end function

  integer function lull_collect_many(client, queue, results, count, seconds, stat) result(code)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(lull_result), intent(out), contiguous, target :: results(:)
    integer, intent(out) :: count
    real(c_double), intent(in), optional :: seconds
    integer, intent(out), optional :: stat
    character(name_room) :: name
    integer(c_size_t) :: given
    call terminate(queue, name)
    code = c_collect_many(client%handle, name, limit(seconds), c_loc(results), &
                         size(results, kind=c_size_t), given)
    count = int(given)
    call check(code, stat)
  end function

  ! task%queue counts from 0, as result%index does.
  integer function lull_take_any(client, queues, task, seconds, stat) result(code)
    type(lull_client), intent(in) :: client
    character(*), intent(in) :: queues(:)
    type(lull_task), intent(out) :: task
    real(c_double), intent(in), optional :: seconds
    integer, intent(out), optional :: stat
    character(name_room), target :: names(size(queues))
    type(c_ptr) :: addresses(size(queues))
    integer :: i
    do i = 1, size(queues)
      call terminate(queues(i), names(i))
      addresses(i) = c_loc(names(i))
    end do
    code = c_take_any(client%handle, addresses, size(queues, kind=c_size_t), limit(seconds), task)
    call check(code, stat)
  end function

  subroutine lull_finish(client, id, data, stat) bind(c, name='')
    type(lull_client), intent(in) :: client
    integer(lull_id), intent(in) :: id
    type(*), intent(in), target, optional :: data(..)
    integer(c_int), intent(out), optional :: stat
    type(c_bytes) :: view
    view = c_bytes(c_null_ptr, 0)
    if (present(data)) call c_view(data, view)
    call check(c_finish_many(client%handle, [id], [view], 1_c_size_t), stat)
  end subroutine

  ! The last dimension of `data` runs over the tasks.
  subroutine lull_finish_many(client, tasks, data, stat) bind(c, name='')
    type(lull_client), intent(in) :: client
    type(lull_task), intent(in) :: tasks(:)
    type(*), intent(in), target :: data(..)
    integer(c_int), intent(out), optional :: stat
    type(c_bytes) :: results(size(tasks))
    integer(lull_id) :: ids(size(tasks))
    type(c_bytes) :: view
    if (last_extent(data) /= size(tasks)) then
      call check(refusal('give one result for each task'), stat)
      return
    end if
    ids = tasks%id
    call c_view(data, view)
    call cut(view, results)
    call check(c_finish_many(client%handle, ids, results, size(ids, kind=c_size_t)), stat)
  end subroutine

  subroutine lull_fail(client, id, why, stat)
    type(lull_client), intent(in) :: client
    integer(lull_id), intent(in) :: id
    character(*), intent(in) :: why
    integer, intent(out), optional :: stat
    call check(c_fail(client%handle, id, trim(why)//c_null_char), stat)
  end subroutine

  integer(c_int) function lull_call(client, queue, data, result, seconds, stat) result(code) &
      bind(c, name='')
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(*), intent(in), target :: data(..)
    type(lull_result), intent(out) :: result
    real(c_double), intent(in), optional :: seconds
    integer(c_int), intent(out), optional :: stat
    character(name_room) :: name
    type(c_bytes) :: view
    call terminate(queue, name)
    call c_view(data, view)
    code = c_call(client%handle, name, view%data, view%size, limit(seconds), result)
    call check(code, stat)
  end function

  ! The last dimensions run over the tasks. Without `outcomes`, a task that is not done is an error.
  subroutine lull_map(client, queue, inputs, outputs, outcomes, stat) bind(c, name='')
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    type(*), intent(in), target :: inputs(..)
    type(*), intent(inout), target :: outputs(..)
    integer(c_int), intent(out), optional :: outcomes(*)
    integer(c_int), intent(out), optional :: stat
    type(c_bytes), allocatable :: pieces(:)
    type(lull_result), allocatable :: results(:)
    integer :: code, i
    type(c_bytes) :: view
    allocate (pieces(last_extent(inputs)), results(last_extent(inputs)))
    call c_view(inputs, view)
    call cut(view, pieces)
    if (last_extent(outputs) == size(pieces)) then
      code = c_map(client%handle, trim(queue)//c_null_char, pieces, size(pieces, kind=c_size_t), results)
    else
      code = refusal('give room for one output for each input')
    end if
    call c_view(outputs, view)
    call cut(view, pieces)
    do i = 1, size(pieces)
      if (code /= LULL_OK) exit
      if (present(outcomes)) outcomes(i) = results(i)%outcome
      if (present(outcomes) .and. results(i)%outcome /= LULL_DONE) cycle
      code = copy_result(results(i), pieces(i))
    end do
    call check(code, stat)
    call c_put_back(outputs)
  end subroutine

  subroutine lull_descriptor(client, queue, awaited, fd, stat)
    type(lull_client), intent(in) :: client
    character(*, c_char), intent(in) :: queue
    integer, intent(in) :: awaited
    integer, intent(out) :: fd
    integer, intent(out), optional :: stat
    call check(c_descriptor(client%handle, trim(queue)//c_null_char, awaited, fd), stat)
  end subroutine

  subroutine lull_value_set(client, key, value, parent, stat)
    type(lull_client), intent(in) :: client
    character(*), intent(in) :: key
    real(c_double), intent(in) :: value
    integer(lull_id), intent(in), optional :: parent
    integer, intent(out), optional :: stat
    character(name_room) :: name
    call terminate(key, name)
    call check(c_value_set(client%handle, name, value, options(parent=parent)), stat)
  end subroutine

  subroutine lull_value_add(client, key, value, parent, stat)
    type(lull_client), intent(in) :: client
    character(*), intent(in) :: key
    real(c_double), intent(in) :: value
    integer(lull_id), intent(in), optional :: parent
    integer, intent(out), optional :: stat
    character(name_room) :: name
    call terminate(key, name)
    call check(c_value_add(client%handle, name, value, options(parent=parent)), stat)
  end subroutine

  subroutine lull_value_min(client, key, value, parent, stat)
    type(lull_client), intent(in) :: client
    character(*), intent(in) :: key
    real(c_double), intent(in) :: value
    integer(lull_id), intent(in), optional :: parent
    integer, intent(out), optional :: stat
    character(name_room) :: name
    call terminate(key, name)
    call check(c_value_min(client%handle, name, value, options(parent=parent)), stat)
  end subroutine

  subroutine lull_value_max(client, key, value, parent, stat)
    type(lull_client), intent(in) :: client
    character(*), intent(in) :: key
    real(c_double), intent(in) :: value
    integer(lull_id), intent(in), optional :: parent
    integer, intent(out), optional :: stat
    character(name_room) :: name
    call terminate(key, name)
    call check(c_value_max(client%handle, name, value, options(parent=parent)), stat)
  end subroutine

  subroutine lull_value_get(client, key, value, stat)
    type(lull_client), intent(in) :: client
    character(*), intent(in) :: key
    real(c_double), intent(inout) :: value
    integer, intent(out), optional :: stat
    character(name_room) :: name
    call terminate(key, name)
    call check(c_value_get(client%handle, name, value), stat)
  end subroutine

  subroutine unpack_task(task, data, stat) bind(c, name='')
    type(lull_task), intent(in) :: task
    type(*), intent(inout), target :: data(..)
    integer(c_int), intent(out), optional :: stat
    type(c_bytes) :: view
    call c_view(data, view)
    call check(copy(c_bytes(task%data, task%size), view), stat)
    call c_put_back(data)
  end subroutine

  subroutine unpack_result(result, data, stat) bind(c, name='')
    type(lull_result), intent(in) :: result
    type(*), intent(inout), target :: data(..)
    integer(c_int), intent(out), optional :: stat
    type(c_bytes) :: view
    call c_view(data, view)
    call check(copy_result(result, view), stat)
    call c_put_back(data)
  end subroutine

  subroutine unpack_tasks(tasks, data, stat) bind(c, name='')
    type(lull_task), intent(in) :: tasks(:)
    type(*), intent(inout), target :: data(..)
    integer(c_int), intent(out), optional :: stat
    type(c_bytes) :: pieces(size(tasks))
    integer :: code, i
    type(c_bytes) :: view
    call c_view(data, view)
    call cut(view, pieces)
    code = LULL_OK
    do i = 1, size(tasks)
      if (code == LULL_OK) code = copy(c_bytes(tasks(i)%data, tasks(i)%size), pieces(i))
    end do
    call check(code, stat)
    call c_put_back(data)
  end subroutine

  subroutine unpack_results(results, data, stat) bind(c, name='')
    type(lull_result), intent(in) :: results(:)
    type(*), intent(inout), target :: data(..)
    integer(c_int), intent(out), optional :: stat
    type(c_bytes) :: pieces(size(results))
    integer :: code, i
    type(c_bytes) :: view
    call c_view(data, view)
    call cut(view, pieces)
    code = LULL_OK
    do i = 1, size(results)
      if (code == LULL_OK) code = copy_result(results(i), pieces(i))
    end do
    call check(code, stat)
    call c_put_back(data)
  end subroutine

  function text_of_task(task) result(text)
    type(lull_task), intent(in) :: task
    character(:), allocatable :: text
    text = text_at(task%data, task%size)
  end function

  integer(c_int) function count_of_task(task, mold) result(count) bind(c, name='')
    type(lull_task), intent(in) :: task
    type(*), intent(in) :: mold(..)
    count = int(task%size/sizeof(mold))
  end function

  function text_of_result(result) result(text)
    type(lull_result), intent(in) :: result
    character(:), allocatable :: text
    text = text_at(result%data, result%size)
  end function

  integer(c_int) function count_of_result(result, mold) result(count) bind(c, name='')
    type(lull_result), intent(in) :: result
    type(*), intent(in) :: mold(..)
    count = int(result%size/sizeof(mold))
  end function
end module
