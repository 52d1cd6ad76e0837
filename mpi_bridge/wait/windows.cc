// One-sided communication. An access may need its target inside MPI, though the target makes no
// matching call, so whoever waits for an access keeps the window's ranks awake.
#include "meeting.h"
#include "requests.h"
#include "wrap.h"

namespace lull::wait {
namespace {

// What has been put or got since an epoch last ended, and so may still have to move.
std::atomic<int64_t> unflushed_bytes = 0;

class AccessWaiter final : public Waiter {
 public:
  explicit AccessWaiter(MPI_Win window) : circle_(CircleOfWindow(window)) {}

 private:
  void OnBlocked() override { circle_.Ring(); }
  Outlook Foresee() override {
    circle_.Ring();
    return {.may_be_deaf = true, .bytes = unflushed_bytes + 1};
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
  unflushed_bytes = 0;
  CircleOfWindow(window).Ring();
  return code;
}

template <class Call>
int Access(int64_t bytes, MPI_Win window, Call call) {
  unflushed_bytes += bytes;
  return AccessWaiter(window).During(call);
}

int Started(int code, int64_t bytes, int rank, MPI_Win window, const MPI_Request* request) {
  if (code == MPI_SUCCESS) Track(*request, {{CircleOfWindow(window).SlotOf(rank)}, bytes});
  return code;
}

template <class Call>
int Fence(MPI_Win window, Call call) {
  return Meeting(CircleOfWindow(window), Meeting::kSome, unflushed_bytes.exchange(0)).During(call);
}

}  // namespace

// clang-format off
WRAP_COUNTED(Win_create, (base, size, unit, info, comm, window), Create(comm, call))
WRAP_COUNTED(Win_allocate, (size, unit, info, comm, base, window), Create(comm, call))
WRAP_COUNTED(Win_allocate_shared, (size, unit, info, comm, base, window), Create(comm, call))
WRAP(Win_create_dynamic, (info, comm, window), Create(comm, call))
WRAP(Win_free, (window), Free(window, call))
WRAP(Win_fence, (hints, window), Fence(window, call))

WRAP(Win_post, (group, hints, window), Announce(window, call))
WRAP(Win_start, (group, hints, window), AccessWaiter(window).During(call))
WRAP(Win_complete, (window), Announce(window, call))
WRAP(Win_wait, (window), Waiter().During(call))

WRAP(Win_lock, (kind, rank, hints, window), AccessWaiter(window).During(call))
WRAP(Win_lock_all, (hints, window), AccessWaiter(window).During(call))
WRAP(Win_unlock, (rank, window), Announce(window, call))
WRAP(Win_unlock_all, (window), Announce(window, call))
WRAP(Win_flush, (rank, window), Announce(window, call))
WRAP(Win_flush_all, (window), Announce(window, call))
WRAP(Win_flush_local, (rank, window), Announce(window, call))
WRAP(Win_flush_local_all, (window), Announce(window, call))

#define WRAP_ACCESS(name, with_request, ...)                                                 \
  WRAP_COUNTED(name, (__VA_ARGS__, window), Access(Bytes(its_count, its_type), window, call)) \
  WRAP_COUNTED(with_request, (__VA_ARGS__, window, request),                                  \
               Started(call(), Bytes(its_count, its_type), rank, window, request))
WRAP_ACCESS(Put, Rput, data, count, type, rank, place, its_count, its_type)
WRAP_ACCESS(Get, Rget, room, count, type, rank, place, its_count, its_type)
WRAP_ACCESS(Accumulate, Raccumulate, data, count, type, rank, place, its_count, its_type, op)
WRAP_ACCESS(Get_accumulate, Rget_accumulate, data, count, type, room, room_count, room_type, rank,
            place, its_count, its_type, op)
WRAP(Fetch_and_op, (data, room, type, rank, place, op, window), Access(0, window, call))
WRAP(Compare_and_swap, (data, expected, room, type, rank, place, window), Access(0, window, call))
// clang-format on

}  // namespace lull::wait
