// Sends, receives and probes.
#include "circle.h"
#include "polling.h"
#include "requests.h"
#include "waiter.h"
#include "wrap.h"

namespace lull::wait {
namespace {

// The other end of a send or receive.
struct Party {
  Party() = default;
  Party(int rank, int given_tag, MPI_Comm comm)
      : slot(CircleOf(comm).SlotOf(rank)),
        any(rank == MPI_ANY_SOURCE),
        tag(given_tag == MPI_ANY_TAG ? Errand::kAny : given_tag) {}

  int32_t WorldRank() const { return any ? Errand::kAny : node.WorldRankOf(slot); }

  SlotId slot = kNobody;
  bool any = false;
  int32_t tag = Errand::kNone;
};

class SendWaiter final : public Waiter {
 public:
  SendWaiter(Party to, Party from, int64_t count, MPI_Datatype type)
      : to_(to), from_(from), count_(count), type_(type) {}

 private:
  void OnBlocked() override { node.Ring(to_.slot); }
  void OnSettled() override { transfer_.emplace(std::vector{to_.slot}, Bytes(count_, type_)); }
  Errand Describe() const override {
    return {to_.WorldRank(), from_.WorldRank(), from_.tag != Errand::kNone ? from_.tag : to_.tag};
  }

  Party to_;
  Party from_;  // for MPI_Sendrecv
  int64_t count_;
  MPI_Datatype type_;
  std::optional<Transfer> transfer_;
};

class ReceiveWaiter final : public Waiter {
 public:
  explicit ReceiveWaiter(Party from) : from_(from) {}

 private:
  Errand Describe() const override { return {.from = from_.WorldRank(), .tag = from_.tag}; }

  Party from_;
};

template <class Call>
int Send(int64_t count, MPI_Datatype type, Party to, Party from, Call call) {
  const int code = SendWaiter(to, from, count, type).During(call);
  node.Ring(to.slot);
  return code;
}

template <class Call>
int Receive(int from, int tag, MPI_Comm comm, Call call) {
  ReceiveWaiter waiter({from, tag, comm});
  return waiter.During(call, [&](int* found) {
    const int code = PMPI_Iprobe(from, tag, comm, found, MPI_STATUS_IGNORE);
    return code == MPI_SUCCESS && *found != 0 ? waiter.During(call) : code;
  });
}

// The functions below follow the real call, and pass its code on.

int SendStarted(int code, int64_t count, MPI_Datatype type, int to, MPI_Comm comm,
                const MPI_Request* request) {
  if (code != MPI_SUCCESS) return code;
  const SlotId receiver = CircleOf(comm).SlotOf(to);
  node.Ring(receiver);
  if (receiver != kNobody && !IsComplete(*request)) {
    Track(*request, {{receiver}, Bytes(count, type)});
  }
  RingPartners();
  return code;
}

int SendBuffered(int code, int64_t count, MPI_Datatype type, int to, MPI_Comm comm) {
  if (code == MPI_SUCCESS) NoteUnseenSend(CircleOf(comm).SlotOf(to), Bytes(count, type));
  return code;
}

int BufferDetached(int code) {
  ForgetUnseenSends();
  return code;
}

int SendPrepared(int code, int64_t count, MPI_Datatype type, int to, MPI_Comm comm,
                 const MPI_Request* request, bool buffered = false) {
  if (code != MPI_SUCCESS) return code;
  TrackPersistent(*request, {{CircleOf(comm).SlotOf(to)}, Bytes(count, type), buffered});
  return code;
}

int ReceivePrepared(int code, const MPI_Request* request) {
  if (code == MPI_SUCCESS) TrackPersistent(*request, {});
  return code;
}

int ReceiveStarted(int code) {
  RingPartners();
  return code;
}

}  // namespace

// clang-format off
#define WRAP_SEND_MODE(blocking, immediate, persistent)                    \
  WRAP_COUNTED(blocking, (data, count, type, to, tag, comm),               \
               Send(count, type, {to, tag, comm}, {}, call))               \
  WRAP_COUNTED(immediate, (data, count, type, to, tag, comm, request),     \
               SendStarted(call(), count, type, to, comm, request))        \
  WRAP_COUNTED(persistent, (data, count, type, to, tag, comm, request),    \
               SendPrepared(call(), count, type, to, comm, request))

WRAP_SEND_MODE(Send, Isend, Send_init)
WRAP_SEND_MODE(Ssend, Issend, Ssend_init)
WRAP_SEND_MODE(Rsend, Irsend, Rsend_init)

WRAP_COUNTED(Bsend, (data, count, type, to, tag, comm), SendBuffered(call(), count, type, to, comm))
WRAP_COUNTED(Ibsend, (data, count, type, to, tag, comm, request),
             SendBuffered(call(), count, type, to, comm))
WRAP_COUNTED(Bsend_init, (data, count, type, to, tag, comm, request),
             SendPrepared(call(), count, type, to, comm, request, true))
WRAP_COUNTED(Buffer_detach, (buffer, size), BufferDetached(Waiter().During(call)))

WRAP_COUNTED(Sendrecv, (data, count, type, to, tag, room, room_count, room_type, from, from_tag,
                        comm, status),
             Send(count, type, {to, tag, comm}, {from, from_tag, comm}, call))
WRAP_COUNTED(Sendrecv_replace, (data, count, type, to, tag, from, from_tag, comm, status),
             Send(count, type, {to, tag, comm}, {from, from_tag, comm}, call))
#if MPI_VERSION >= 4
WRAP_COUNTED(Isendrecv, (data, count, type, to, tag, room, room_count, room_type, from, from_tag,
                         comm, request), SendStarted(call(), count, type, to, comm, request))
WRAP_COUNTED(Isendrecv_replace, (data, count, type, to, tag, from, from_tag, comm, request),
             SendStarted(call(), count, type, to, comm, request))
#endif

WRAP_COUNTED(Recv, (room, count, type, from, tag, comm, status), Receive(from, tag, comm, call))
WRAP_COUNTED(Irecv, (room, count, type, from, tag, comm, request), ReceiveStarted(call()))
WRAP_COUNTED(Recv_init, (room, count, type, from, tag, comm, request),
             ReceivePrepared(call(), request))
WRAP_COUNTED(Mrecv, (room, count, type, message, status), Waiter().During(call))
WRAP_COUNTED(Imrecv, (room, count, type, message, request), ReceiveStarted(call()))

WRAP(Probe, (from, tag, comm, status), Receive(from, tag, comm, call))
WRAP(Mprobe, (from, tag, comm, message, status), Receive(from, tag, comm, call))
WRAP_POLL(Iprobe, (from, tag, comm, found, status), Polled(call(), found))
WRAP_POLL(Improbe, (from, tag, comm, found, message, status), Polled(call(), found))
// clang-format on

}  // namespace lull::wait
