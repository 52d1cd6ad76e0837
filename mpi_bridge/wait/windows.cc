// One-sided communication. An access may need its target inside MPI, though the target makes no
// matching call, so whoever waits for an access keeps the window's ranks awake.
#include "meeting.h"
#include "wrap.h"

namespace lull::wait {
namespace {

class AccessWaiter final : public Waiter {
 public:
  explicit AccessWaiter(MPI_Win window) : circle_(CircleOfWindow(window)) {}

 private:
  void OnBlocked() override { circle_.Ring(); }
  Outlook Foresee() override {
    circle_.Ring();
    return {.imminent = true};
  }

  const Circle& circle_;
};

template <class Call>
int Create(MPI_Comm comm, Call call) {
  const int code = Meeting(CircleOf(comm), Meeting::kAll).During(call);
  if (code == MPI_SUCCESS) ++process.windows;
  return code;
}

template <class Call>
int Free(const MPI_Win* window, Call call) {
  const Circle circle = CircleOfWindow(window != nullptr ? *window : MPI_WIN_NULL);  // outlives it
  const int code = Meeting(circle, Meeting::kAll).During(call);
  if (code == MPI_SUCCESS) --process.windows;
  return code;
}

// Another rank may be waiting for the end of the epoch.
template <class Call>
int Announce(MPI_Win window, Call call) {
  const int code = AccessWaiter(window).During(call);
  CircleOfWindow(window).Ring();
  return code;
}

}  // namespace

// clang-format off
WRAP_COUNTED(Win_create, (base, size, unit, info, comm, window), Create(comm, call))
WRAP_COUNTED(Win_allocate, (size, unit, info, comm, base, window), Create(comm, call))
WRAP_COUNTED(Win_allocate_shared, (size, unit, info, comm, base, window), Create(comm, call))
WRAP(Win_create_dynamic, (info, comm, window), Create(comm, call))
WRAP(Win_free, (window), Free(window, call))
WRAP(Win_fence, (hints, window), Meeting(CircleOfWindow(window), Meeting::kSome).During(call))

WRAP(Win_post, (group, hints, window), Announce(window, call))
WRAP(Win_start, (group, hints, window), AccessWaiter(window).During(call))
WRAP(Win_complete, (window), Announce(window, call))
WRAP(Win_wait, (window), Waiter().During(call))

WRAP(Win_lock, (kind, rank, hints, window), AccessWaiter(window).During(call))
WRAP(Win_lock_all, (hints, window), AccessWaiter(window).During(call))
WRAP(Win_unlock, (rank, window), AccessWaiter(window).During(call))
WRAP(Win_unlock_all, (window), AccessWaiter(window).During(call))
WRAP(Win_flush, (rank, window), AccessWaiter(window).During(call))
WRAP(Win_flush_all, (window), AccessWaiter(window).During(call))
WRAP(Win_flush_local, (rank, window), AccessWaiter(window).During(call))
WRAP(Win_flush_local_all, (window), AccessWaiter(window).During(call))

#define WRAP_ACCESS(WRAPPER, name, ...) \
  WRAPPER(name, (__VA_ARGS__, window), AccessWaiter(window).During(call))
WRAP_ACCESS(WRAP_COUNTED, Put, data, count, type, rank, place, its_count, its_type)
WRAP_ACCESS(WRAP_COUNTED, Get, room, count, type, rank, place, its_count, its_type)
WRAP_ACCESS(WRAP_COUNTED, Accumulate, data, count, type, rank, place, its_count, its_type, op)
WRAP_ACCESS(WRAP_COUNTED, Get_accumulate, data, count, type, room, room_count, room_type, rank,
            place, its_count, its_type, op)
WRAP_ACCESS(WRAP, Fetch_and_op, data, room, type, rank, place, op)
WRAP_ACCESS(WRAP, Compare_and_swap, data, expected, room, type, rank, place)
// clang-format on

}  // namespace lull::wait
