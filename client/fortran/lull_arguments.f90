! Turns Fortran's strings, arrays and optional arguments into what the C API takes, and back.
module lull_arguments
  use, intrinsic :: iso_fortran_env, only: error_unit
  use lull_c
  implicit none

  type, bind(c) :: lull_client
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! One byte over the longest name, so that C refuses a longer one, and one for the final zero.
  integer, parameter :: name_room = 257

contains

  pure subroutine terminate(name, buffer)
    character(*), intent(in) :: name
    character(name_room), intent(out) :: buffer
    integer :: length
    length = min(len_trim(name), name_room - 1)
    buffer(:length) = name(:length)
    buffer(length + 1:length + 1) = c_null_char
  end subroutine

  function lull_error() result(message)
    character(:), allocatable :: message
    message = text_at(c_error(), c_strlen(c_error()))
  end function

  function text_at(address, length) result(text)
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: length
    character(:), allocatable :: text
    character(length), pointer :: there
    call c_f_pointer(address, there)
    text = there
  end function

  ! An error goes to `stat` if the caller gave one. Otherwise it ends the program, and so the MPI job.
  subroutine check(code, stat)
    integer, intent(in) :: code
    integer, intent(out), optional :: stat
    if (present(stat)) then
      stat = code
    else if (code > LULL_TIMEOUT) then
      write (error_unit, '(2a)') 'lull: ', lull_error()
      stop code, quiet=.true.
    end if
  end subroutine

  integer function refusal(message)
    character(*), intent(in) :: message
    refusal = c_set_error(LULL_INVALID, trim(message)//c_null_char)
  end function

  pure real(c_double) function limit(seconds)
    real(c_double), intent(in), optional :: seconds
    limit = LULL_FOREVER
    if (present(seconds)) limit = seconds
  end function

  pure type(c_options) function options(priority, parent)
    real(c_double), intent(in), optional :: priority
    integer(lull_id), intent(in), optional :: parent
    if (present(priority)) options%priority = priority
    if (present(parent)) options%parent = parent
  end function

  ! Cuts `whole` into equal pieces.
  subroutine cut(whole, pieces)
    type(c_bytes), intent(in) :: whole
    type(c_bytes), intent(out) :: pieces(:)
    integer(c_intptr_t) :: start, each, i
    start = transfer(whole%data, start)
    each = whole%size/max(size(pieces), 1)
    do i = 1, size(pieces)
      pieces(i) = c_bytes(transfer(start + (i - 1)*each, whole%data), each)
    end do
  end subroutine

  pure integer function last_extent(array)
    type(*), intent(in) :: array(..)
    last_extent = 1
    if (rank(array) > 0) last_extent = size(array, rank(array))
  end function

  integer function copy(from, to) result(code)
    type(c_bytes), intent(in) :: from, to
    type(c_ptr) :: ignored
    code = LULL_OK
    if (from%size == to%size) then
      ignored = c_memcpy(to%data, from%data, to%size)
    else
      code = misfit(from%size, to%size)
    end if
  end function

  integer function misfit(given, wanted)
    integer(c_size_t), intent(in) :: given, wanted
    character(100) :: message
    write (message, '(a, i0, a, i0)') 'a payload of ', given, ' bytes cannot fill a variable of ', wanted
    misfit = refusal(message)
  end function

  integer function copy_result(result, to) result(code)
    type(lull_result), intent(in) :: result
    type(c_bytes), intent(in) :: to
    if (result%outcome == LULL_DONE) then
      code = copy(c_bytes(result%data, result%size), to)
    else if (result%outcome == LULL_FAILED) then
      code = refusal('a task has no result: '//text_at(result%data, result%size))
    else
      code = refusal('a task has no result: its queue was stopped')
    end if
  end function
end module
