// One-sided communication. An access may need its target inside MPI, though the target makes no
// matching call, so whoever waits for an access keeps the window's ranks awake.
#include "sleep/collective_wait.h"
#include "wrappers/requests.h"
#include "wrappers/wrap.h"

namespace lull::wait {
namespace {

// What has been put or got since an epoch last ended, and so may still have to move.
std::atomic<int64_t> unflushed_bytes = 0;

// An accumulate may take a round trip for each element, which is as slow as copying this much.
constexpr int64_t kBytesPerRoundTrip = 1000;

constexpr int kEveryTarget = kUndefined;

class AccessWait final : public Wait {
 public:
  AccessWait(Handle window, int target) : peers_(&PeersOfWindow(window)), target_(target) {}

  void OnBlocked() const override {
    target_ == kEveryTarget ? peers_->Ring() : node.Ring(peers_->SlotOf(target_));
  }
  SendInfo Sends() const override {
    return {target_ == kEveryTarget ? peers_->Partners() : std::vector{peers_->SlotOf(target_)},
            unflushed_bytes};
  }
  // What moves within the node shows as a transfer, while the target is in MPI.
  Outlook Foresee() const override {
    OnBlocked();
    return {.may_miss_always = true, .bytes = 1 + (peers_->whole ? 0 : unflushed_bytes.load())};
  }

 private:
  const CommPeers* peers_;
  int target_;
};

int64_t Copied(Count count, Handle type) { return Bytes(count, type); }
int64_t Combined(Count count, Handle type) { return Bytes(count, type) * kBytesPerRoundTrip / 4; }

template <class Call>
int Create(Handle comm, Call call) {
  const int code = CollectiveWait(PeersOf(comm), CollectiveWait::kAll).Run(call);
  if (code == kSuccess) ++process.windows;
  return code;
}

template <class Call>
int Free(Handles window, Call call) {
  const int code =
      RunCollective(PeersOfWindow(window.FirstOr(abi.win_null)), CollectiveWait::kAll, call);
  if (code == kSuccess) --process.windows;
  return code;
}

// Another rank may be waiting for the end of the epoch.
template <class Call>
int Announce(Handle window, int target, Call call) {
  const int code = waiter.During(AccessWait(window, target), call);
  unflushed_bytes = 0;
  PeersOfWindow(window).Ring();
  return code;
}

template <class Call>
int Access(int64_t bytes, Handle window, int target, Call call) {
  unflushed_bytes += bytes;
  return waiter.During(AccessWait(window, target), call);
}

int Started(int code, int64_t bytes, int rank, Handle window, Handles request) {
  if (code == kSuccess) Track(request[0], {{PeersOfWindow(window).SlotOf(rank)}, bytes});
  return code;
}

template <class Call>
int Fence(Handle window, Call call) {
  return CollectiveWait(PeersOfWindow(window), CollectiveWait::kSome, unflushed_bytes.exchange(0))
      .Run(call);
}

}  // namespace

// clang-format off
WRAP_COUNTED(MPI_Win_create, (base, size, unit, info, comm, window), Create(comm, call))
WRAP_COUNTED(MPI_Win_allocate, (size, unit, info, comm, base, window), Create(comm, call))
WRAP_COUNTED(MPI_Win_allocate_shared, (size, unit, info, comm, base, window), Create(comm, call))
WRAP(MPI_Win_create_dynamic, (info, comm, window), Create(comm, call))
WRAP(MPI_Win_free, (window), Free(window, call))
WRAP(MPI_Win_set_info, (window, info),
     CollectiveWait(PeersOfWindow(window), CollectiveWait::kSome).Run(call))
WRAP(MPI_Win_fence, (hints, window), Fence(window, call))

WRAP(MPI_Win_post, (group, hints, window), Announce(window, kEveryTarget, call))
WRAP(MPI_Win_start, (group, hints, window), Access(0, window, kEveryTarget, call))
WRAP(MPI_Win_complete, (window), Announce(window, kEveryTarget, call))
WRAP(MPI_Win_wait, (window), waiter.During(Wait(), call))
WRAP_POLL(MPI_Win_test, (window, found))

WRAP(MPI_Win_lock, (kind, rank, hints, window), Access(0, window, rank, call))
WRAP(MPI_Win_lock_all, (hints, window), Access(0, window, kEveryTarget, call))
WRAP(MPI_Win_unlock, (rank, window), Announce(window, rank, call))
WRAP(MPI_Win_unlock_all, (window), Announce(window, kEveryTarget, call))
WRAP(MPI_Win_flush, (rank, window), Announce(window, rank, call))
WRAP(MPI_Win_flush_all, (window), Announce(window, kEveryTarget, call))
WRAP(MPI_Win_flush_local, (rank, window), Announce(window, rank, call))
WRAP(MPI_Win_flush_local_all, (window), Announce(window, kEveryTarget, call))

#define WRAP_ACCESS(name, with_request, Cost, ...)                                               \
  WRAP_COUNTED(name, (__VA_ARGS__, window), Access(Cost(its_count, its_type), window, rank, call)) \
  WRAP_COUNTED(with_request, (__VA_ARGS__, window, request),                                  \
               Started(call(), Cost(its_count, its_type), rank, window, request))
WRAP_ACCESS(MPI_Put, MPI_Rput, Copied, data, count, type, rank, place, its_count, its_type)
WRAP_ACCESS(MPI_Get, MPI_Rget, Copied, room, count, type, rank, place, its_count, its_type)
WRAP_ACCESS(MPI_Accumulate, MPI_Raccumulate, Combined, data, count, type, rank, place, its_count, its_type, op)
WRAP_ACCESS(MPI_Get_accumulate, MPI_Rget_accumulate, Combined, data, count, type, room, room_count, room_type, rank,
            place, its_count, its_type, op)
WRAP(MPI_Fetch_and_op, (data, room, type, rank, place, op, window), Access(0, window, rank, call))
WRAP(MPI_Compare_and_swap, (data, expected, room, type, rank, place, window), Access(0, window, rank, call))
// clang-format on

}  // namespace lull::wait
