! features.c in Fortran.
program features
  use lull
  implicit none
  type(lull_client) :: client
  type(lull_task) :: task
  character(32) :: feature, text
  integer(8) :: count, total, start, finish, rate, n
  real(8) :: value

  call get_command_argument(1, feature)
  call get_command_argument(2, text)
  read (text, *) count
  call lull_create(client)
  total = 0
  call system_clock(start, rate)
  select case (feature)
  case ('flat', 'priorities')
    call farm('q', 1_8, count, feature /= 'flat')
  case ('tree')
    call farm('q', 1_8, 1_8, .false.)
  case ('batches')
    call batches()
  case ('rounds')
    do n = 1, count, 64
      write (text, '(a, i0)') 'round-', n
      call farm(text, n, n + 63, .false.)
    end do
  case ('queues')
    do n = 1, count
      call lull_submit(client, 'q', n)
    end do
    do while (lull_take_any(client, ['mine', 'ours', 'q   '], task) == LULL_OK)
      call lull_unpack(task, n)
      call lull_finish(client, task%id, n)
    end do
    call collect('q')
  case ('values')
    do n = 1, count
      call lull_value_add(client, 'v', real(n, 8))
      call lull_value_get(client, 'v', value)
    end do
    total = nint(value, 8)
  end select
  call system_clock(finish)
  print '(a, f0.3)', 'ns=', (finish - start)*1d9/rate/count
  call lull_detach(client)
  if (total /= count*(count + 1)/2) error stop 'wrong sum'

contains

  subroutine collect(queue)
    character(*), intent(in) :: queue
    type(lull_result) :: result
    integer(8) :: number
    do while (lull_collect(client, queue, result) == LULL_OK)
      call lull_unpack(result, number)
      total = total + number
    end do
  end subroutine

  subroutine farm(queue, first, last, prioritized)
    character(*), intent(in) :: queue
    integer(8), intent(in) :: first, last
    logical, intent(in) :: prioritized
    integer(8) :: number, child
    do number = first, last
      call lull_submit(client, queue, number, merge(real(mod(number*7919, 1000_8), 8), 0d0, prioritized))
    end do
    do while (lull_take(client, queue, task) == LULL_OK)
      call lull_unpack(task, number)
      do child = 2*number, merge(min(2*number + 1, count), 0_8, last < count .and. first == last)
        call lull_submit(client, queue, child)
      end do
      call lull_finish(client, task%id, number)
    end do
    call collect(queue)
  end subroutine

  subroutine batches()
    type(lull_task) :: tasks(256)
    type(lull_result) :: results(256)
    integer(8) :: numbers(256), first
    integer :: given, i
    do first = 0, count - 1, 256
      numbers = [(first + i, i=1, 256)]
      call lull_submit_many(client, 'q', numbers)
    end do
    do while (lull_take_many(client, 'q', tasks, given) == LULL_OK)
      call lull_unpack(tasks(:given), numbers(:given))
      call lull_finish_many(client, tasks(:given), numbers(:given))
    end do
    do while (lull_collect_many(client, 'q', results, given) == LULL_OK)
      call lull_unpack(results(:given), numbers(:given))
      total = total + sum(numbers(:given))
    end do
  end subroutine
end program
