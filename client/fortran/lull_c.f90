! The C API as Fortran sees it. Programs use the module `lull`, which wraps this one.
module lull_c
  use, intrinsic :: iso_c_binding
  implicit none

  enum, bind(c)
    enumerator :: LULL_OK = 0, LULL_FINISHED, LULL_TIMEOUT, LULL_INVALID, LULL_TOO_LARGE, &
      LULL_NO_BROKER, LULL_NO_JOB, LULL_BUSY, LULL_CLOSED, LULL_STALLED, LULL_DIED, LULL_CHANGED, &
      LULL_LIMIT, LULL_STORAGE, LULL_UNSUPPORTED, LULL_SYSTEM
    enumerator :: LULL_DONE = 0, LULL_FAILED, LULL_CANCELLED
    enumerator :: LULL_TASKS = 0, LULL_RESULTS
  end enum

  integer, parameter :: lull_id = c_int64_t
  real(c_double), parameter :: LULL_FOREVER = huge(1.0_c_double)
  integer(lull_id), parameter :: LULL_NO_PARENT = -1

  type, bind(c) :: lull_task
    integer(lull_id) :: id
    type(c_ptr) :: data
    integer(c_size_t) :: size
    integer(c_int) :: attempt, queue
  end type

  type, bind(c) :: lull_result
    integer(lull_id) :: id, parent
    integer(c_size_t) :: index
    integer(c_int) :: outcome
    type(c_ptr) :: data
    integer(c_size_t) :: size
  end type

  type, bind(c) :: c_options
    real(c_double) :: priority = 0
    integer(lull_id) :: parent = 0
  end type

  type, bind(c) :: c_bytes
    type(c_ptr) :: data
    integer(c_size_t) :: size
  end type

  ! Each is spelled out, because gfortran 12 loses VALUE through an abstract interface.
  interface
    integer(c_int) function c_sync(client) bind(c, name='lull_sync')
      import
      type(c_ptr), value :: client
    end function
    integer(c_int) function c_detach(client) bind(c, name='lull_detach')
      import
      type(c_ptr), value :: client
    end function
    integer(c_int) function c_create(job, client) bind(c, name='lull_create')
      import
      character(kind=c_char), intent(in), optional :: job(*)
      type(c_ptr), intent(out) :: client
    end function
    integer(c_int) function c_connect(job, client) bind(c, name='lull_connect')
      import
      character(kind=c_char), intent(in), optional :: job(*)
      type(c_ptr), intent(out) :: client
    end function
    integer(c_int) function c_close(client, queue) bind(c, name='lull_close')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
    end function
    integer(c_int) function c_stop(client, queue) bind(c, name='lull_stop')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
    end function
    integer(c_int) function c_set_attempts(client, queue, setting) bind(c, name='lull_set_attempts')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
      integer(c_int), value :: setting
    end function
    integer(c_int) function c_keep_open(client, queue, setting) bind(c, name='lull_keep_open')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
      integer(c_int), value :: setting
    end function
    integer(c_int) function c_value_set(client, name, value, options) bind(c, name='lull_value_set')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
      type(c_options), intent(in) :: options
    end function
    integer(c_int) function c_value_add(client, name, value, options) bind(c, name='lull_value_add')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
      type(c_options), intent(in) :: options
    end function
    integer(c_int) function c_value_min(client, name, value, options) bind(c, name='lull_value_min')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
      type(c_options), intent(in) :: options
    end function
    integer(c_int) function c_value_max(client, name, value, options) bind(c, name='lull_value_max')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: value
      type(c_options), intent(in) :: options
    end function
    integer(c_int) function c_take_many(client, queue, seconds, items, most, count) &
        bind(c, name='lull_take_many')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
      real(c_double), value :: seconds
      type(c_ptr), value :: items
      integer(c_size_t), value :: most
      integer(c_size_t), intent(out) :: count
    end function
    integer(c_int) function c_collect_many(client, queue, seconds, items, most, count) &
        bind(c, name='lull_collect_many')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
      real(c_double), value :: seconds
      type(c_ptr), value :: items
      integer(c_size_t), value :: most
      integer(c_size_t), intent(out) :: count
    end function
    integer(c_int) function c_clone(client, clone) bind(c, name='lull_clone')
      import
      type(c_ptr), value :: client
      type(c_ptr), intent(out) :: clone
    end function
    integer(c_int) function c_submit_many(client, queue, tasks, count, options, ids) &
        bind(c, name='lull_submit_many')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
      type(c_bytes), intent(in) :: tasks(*)
      integer(c_size_t), value :: count
      type(c_options), intent(in) :: options
      integer(lull_id), intent(out), optional :: ids(*)
    end function
    integer(c_int) function c_take_any(client, queues, count, seconds, task) &
        bind(c, name='lull_take_any')
      import
      type(c_ptr), value :: client
      type(c_ptr), intent(in) :: queues(*)
      integer(c_size_t), value :: count
      real(c_double), value :: seconds
      type(lull_task), intent(out) :: task
    end function
    integer(c_int) function c_finish_many(client, ids, results, count) &
        bind(c, name='lull_finish_many')
      import
      type(c_ptr), value :: client
      integer(lull_id), intent(in) :: ids(*)
      type(c_bytes), intent(in) :: results(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_fail(client, id, why) bind(c, name='lull_fail')
      import
      type(c_ptr), value :: client
      integer(lull_id), value :: id
      character(kind=c_char), intent(in) :: why(*)
    end function
    integer(c_int) function c_call(client, queue, data, size, seconds, result) &
        bind(c, name='lull_call')
      import
      type(c_ptr), value :: client, data
      character(kind=c_char), intent(in) :: queue(*)
      integer(c_size_t), value :: size
      real(c_double), value :: seconds
      type(lull_result), intent(out) :: result
    end function
    integer(c_int) function c_map(client, queue, tasks, count, results) bind(c, name='lull_map')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
      type(c_bytes), intent(in) :: tasks(*)
      integer(c_size_t), value :: count
      type(lull_result), intent(out) :: results(*)
    end function
    integer(c_int) function c_descriptor(client, queue, awaited, fd) bind(c, name='lull_descriptor')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: queue(*)
      integer(c_int), value :: awaited
      integer(c_int), intent(out) :: fd
    end function
    integer(c_int) function c_value_get(client, name, value) bind(c, name='lull_value_get')
      import
      type(c_ptr), value :: client
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(inout) :: value
    end function
    subroutine c_view(array, view) bind(c, name='lull_fortran_view')
      import
      type(*), intent(in), target :: array(..)
      type(c_bytes), intent(out) :: view
    end subroutine
    subroutine c_put_back(array) bind(c, name='lull_fortran_put_back')
      type(*), intent(inout) :: array(..)
    end subroutine
    type(c_ptr) function c_error() bind(c, name='lull_error')
      import
    end function
    integer(c_int) function c_set_error(code, message) bind(c, name='lull_bridge_fail')
      import
      integer(c_int), value :: code
      character(kind=c_char), intent(in) :: message(*)
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
    type(c_ptr) function c_memcpy(to, from, size) bind(c, name='memcpy')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: size
    end function
  end interface
end module
