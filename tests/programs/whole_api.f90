! Uses every call of the Fortran module, and stops with a message at the first surprise.
program whole_api
  use lull
  implicit none
  type point
    real(8) :: x
    integer :: n
  end type
  type(lull_client) :: boss, worker
  type(lull_task) :: task, tasks(4)
  type(lull_result) :: result, results(4)
  type(point) :: p, points(3) = point(2d0, 5)
  integer(lull_id) :: id, ids(3)
  integer :: matrix(2, 3), pair(2), squares(3), outcomes(3), count, stat, fd
  complex(8) :: z
  real(8) :: value
  character(20) :: padded = 'q'

  call lull_create(boss, 'fortran')
  call lull_connect(worker, 'fortran')
  matrix = reshape([1, 2, 3, 4, 5, 6], [2, 3])

  call lull_submit(boss, padded, 'text', id=id)
  call lull_submit(boss, 'q', point(1.5d0, 2), priority=1d0)
  call lull_submit(boss, 'q', matrix(1, :), priority=-1d0)
  call lull_sync(boss)
  call expect(lull_take(worker, 'q', task) == LULL_OK, 'take')
  call lull_unpack(task, p)
  call expect(p%n == 2 .and. task%attempt == 1, 'a derived type, by priority')
  call lull_unpack(task, matrix, stat)
  call expect(stat == LULL_INVALID .and. index(lull_error(), '16 bytes') > 0, 'a misfit')
  call lull_value_add(worker, 'v', 2d0, parent=task%id)
  call lull_finish(worker, task%id, (1d0, 2d0))
  call expect(lull_take_any(worker, ['none', 'q   '], task, 0d0) == LULL_OK, 'take_any')
  call expect(lull_text(task) == 'text' .and. task%size == 4 .and. task%id == id, 'a string')
  call expect(task%queue == 1, 'the position')
  call lull_fail(worker, task%id, 'why  ')
  call expect(lull_take(worker, 'q', task) == LULL_OK, 'take')
  call lull_unpack(task, squares)
  call expect(lull_count(task, 0) == 3 .and. all(squares == [1, 3, 5]), 'a strided section')
  call lull_finish(worker, task%id)
  call lull_sync(worker)

  call expect(lull_collect(boss, 'q', result) == LULL_OK, 'collect')
  call lull_unpack(result, z)
  call expect(nint(aimag(z)) == 2 .and. result%index == 1, 'a complex number')
  call expect(lull_collect_many(boss, 'q', results, count) == LULL_OK, 'collect_many')
  call expect(count == 2 .and. results(1)%outcome == LULL_FAILED, 'a failure')
  call expect(lull_text(results(1)) == 'why' .and. results(2)%size == 0, 'its reason')

  call lull_submit_many(boss, 'q', matrix, ids=ids)
  call expect(lull_take_many(worker, 'q', tasks, count) == LULL_OK, 'take_many')
  call lull_unpack(tasks(3), pair)
  call expect(count == 3 .and. all(pair == [5, 6]) .and. all(tasks(:3)%id == ids), 'columns')
  call lull_finish_many(worker, tasks(:count), [7, 8, 9])
  call expect(lull_collect_many(boss, 'q', results, count, 60d0) == LULL_OK, 'collect_many')
  call lull_unpack(results(3), count)
  call expect(count == 9, 'finish_many')

  call lull_submit(boss, 'parts', points%x)
  call expect(lull_take(boss, 'parts', task) == LULL_OK, 'take')
  points = point(0d0, 7)
  call lull_unpack(task, points%x)
  call expect(all(nint(points%x) == 2) .and. all(points%n == 7), 'a component of an array')
  call lull_finish(boss, task%id)

  call lull_value_min(boss, 'v', 1d0)
  call lull_value_max(boss, 'v', 4d0)
  call lull_value_get(boss, 'v', value)
  call expect(nint(value) == 4, 'values')
  call lull_value_set(boss, 'v', 0d0)
  call lull_set_attempts(boss, 'q', 0, stat)
  call expect(stat == LULL_INVALID, 'attempts')
  call lull_descriptor(boss, 'q', LULL_RESULTS, fd)
  call expect(fd > 2, 'a descriptor')
  call expect(lull_call(boss, 'q', 1, result, 0.01d0) == LULL_TIMEOUT, 'call')
  call lull_keep_open(boss, 'q', .true.)
  call lull_close(boss, 'q')
  call expect(lull_take(worker, 'q', task, 0d0) == LULL_TIMEOUT, 'keep_open')
  call lull_submit(boss, repeat('n', 300), 1, stat=stat)
  call expect(stat == LULL_INVALID, 'a long name')
  call lull_detach(worker)

  call lull_clone(boss, worker)
  !$omp parallel sections num_threads(2)
  call lull_map(boss, 'm', [1, 2, 3], squares, outcomes)
  call lull_stop(boss, 'm')
  !$omp section
  do while (lull_take(worker, 'm', task) == LULL_OK)
    call lull_unpack(task, count)
    if (count == 2) call lull_fail(worker, task%id, 'even')
    if (count /= 2) call lull_finish(worker, task%id, count**2)
  end do
  !$omp end parallel sections
  call expect(squares(3) == 9 .and. all(outcomes == [LULL_DONE, LULL_FAILED, LULL_DONE]), 'map')

  print '(a)', 'all well'
  call lull_finish(boss, 7_lull_id) ! which ends the program, for want of `stat`

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine
end program
