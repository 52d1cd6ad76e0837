// Sends, receives and probes.
#include "node/comm_peers.h"
#include "sleep/waiter.h"
#include "wrappers/requests.h"
#include "wrappers/wrap.h"

namespace lull::wait {
namespace {

// The other end of a send or receive. Most calls end before anybody asks about it.
struct Party {
  SlotId Slot(const CommPeers& peers) const { return peers.SlotOf(rank); }
  int32_t WorldRank(const CommPeers& peers) const {
    return rank == abi.any_source ? Errand::kAny : node.WorldRankOf(Slot(peers));
  }
  int32_t Tag() const { return tag == abi.any_tag ? Errand::kAny : tag; }

  int rank;
  int tag;
};

class SendWait final : public Wait {
 public:
  SendWait(const CommPeers& peers, Party to, std::optional<Party> from, Count count, Handle type)
      : peers_(&peers), to_(to), from_(from), count_(count), type_(type) {}

  void OnBlocked() const override { node.Ring(to_.Slot(*peers_)); }
  SendInfo Sends() const override { return {{to_.Slot(*peers_)}, Bytes(count_, type_)}; }
  Errand Describe() const override {
    return {to_.WorldRank(*peers_), from_ ? from_->WorldRank(*peers_) : Errand::kNone,
            from_.value_or(to_).Tag()};
  }

 private:
  const CommPeers* peers_;
  Party to_;
  std::optional<Party> from_;  // for MPI_Sendrecv
  Count count_;
  Handle type_;
};

class ReceiveWait final : public Wait {
 public:
  ReceiveWait(Party from, Handle comm) : peers_(&PeersOf(comm)), from_(from) {}

  Errand Describe() const override {
    return {.from = from_.WorldRank(*peers_), .tag = from_.Tag()};
  }

 private:
  const CommPeers* peers_;
  Party from_;
};

template <class Call>
int Send(Count count, Handle type, Party to, std::optional<Party> from, Handle comm, Call call) {
  const CommPeers& peers = PeersOf(comm);
  const SlotId receiver = to.Slot(peers);
  const int code = waiter.During(SendWait(peers, to, from, count, type), call);
  node.Ring(receiver);
  return code;
}

template <class Call>
int Probe(Party from, Handle comm, Call call) {
  const ReceiveWait wait(from, comm);
  if (process.probes_lack_hook) {
    int code = kSuccess;
    waiter.Begin(wait);
    for (int found = 0; code == kSuccess && found == 0;) {
      waiter.Poll();
      code = Pmpi<"MPI_Iprobe">(from.rank, from.tag, comm, &found, abi.status_ignore);
    }
    waiter.End();
    if (code != kSuccess) return code;
  }
  return waiter.During(wait, call);
}

// The functions below follow the real call, and pass its code on.

int SendStarted(int code, Count count, Handle type, int to, Handle comm, Handles request) {
  if (code != kSuccess) return code;
  const SlotId receiver = PeersOf(comm).SlotOf(to);
  node.Ring(receiver);
  if (receiver != kNobody && !IsComplete(request[0])) {
    Track(request[0], {{receiver}, Bytes(count, type)});
  }
  RingPartners();
  return code;
}

int SendBuffered(int code, Count count, Handle type, int to, Handle comm) {
  if (code == kSuccess) NoteUnseenSend(PeersOf(comm).SlotOf(to), Bytes(count, type));
  return code;
}

int BufferDetached(int code) {
  ForgetUnseenSends();
  return code;
}

int SendPrepared(int code, Count count, Handle type, int to, Handle comm, Handles request,
                 bool buffered = false) {
  if (code != kSuccess) return code;
  TrackPersistent(request[0], {{PeersOf(comm).SlotOf(to)}, Bytes(count, type), buffered});
  return code;
}

int ReceivePrepared(int code, Handles request) {
  if (code == kSuccess) TrackPersistent(request[0], {});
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
               Send(count, type, {to, tag}, {}, comm, call))               \
  WRAP_COUNTED(immediate, (data, count, type, to, tag, comm, request),     \
               SendStarted(call(), count, type, to, comm, request))        \
  WRAP_COUNTED(persistent, (data, count, type, to, tag, comm, request),    \
               SendPrepared(call(), count, type, to, comm, request))

WRAP_SEND_MODE(MPI_Send, MPI_Isend, MPI_Send_init)
WRAP_SEND_MODE(MPI_Ssend, MPI_Issend, MPI_Ssend_init)
WRAP_SEND_MODE(MPI_Rsend, MPI_Irsend, MPI_Rsend_init)

WRAP_COUNTED(MPI_Bsend, (data, count, type, to, tag, comm), SendBuffered(call(), count, type, to, comm))
WRAP_COUNTED(MPI_Ibsend, (data, count, type, to, tag, comm, request),
             SendBuffered(call(), count, type, to, comm))
WRAP_COUNTED(MPI_Bsend_init, (data, count, type, to, tag, comm, request),
             SendPrepared(call(), count, type, to, comm, request, true))
WRAP_COUNTED(MPI_Buffer_detach, (buffer, size), BufferDetached(waiter.During(Wait(), call)))
WRAP_COUNTED(MPI_Comm_detach_buffer, (comm, buffer, size), waiter.During(Wait(), call))
WRAP(MPI_Comm_flush_buffer, (comm), waiter.During(Wait(), call))

WRAP_COUNTED(MPI_Sendrecv, (data, count, type, to, tag, room, room_count, room_type, from, from_tag,
                        comm, status),
             Send(count, type, {to, tag}, Party{from, from_tag}, comm, call))
WRAP_COUNTED(MPI_Sendrecv_replace, (data, count, type, to, tag, from, from_tag, comm, status),
             Send(count, type, {to, tag}, Party{from, from_tag}, comm, call))
WRAP_COUNTED(MPI_Isendrecv, (data, count, type, to, tag, room, room_count, room_type, from, from_tag,
                         comm, request), SendStarted(call(), count, type, to, comm, request))
WRAP_COUNTED(MPI_Isendrecv_replace, (data, count, type, to, tag, from, from_tag, comm, request),
             SendStarted(call(), count, type, to, comm, request))

WRAP_COUNTED(MPI_Recv, (room, count, type, from, tag, comm, status), waiter.During(ReceiveWait({from, tag}, comm), call))
WRAP_COUNTED(MPI_Irecv, (room, count, type, from, tag, comm, request), ReceiveStarted(call()))
WRAP_COUNTED(MPI_Recv_init, (room, count, type, from, tag, comm, request),
             ReceivePrepared(call(), request))
WRAP_COUNTED(MPI_Mrecv, (room, count, type, message, status), waiter.During(Wait(), call))
WRAP_COUNTED(MPI_Imrecv, (room, count, type, message, request), ReceiveStarted(call()))

WRAP(MPI_Probe, (from, tag, comm, status), Probe({from, tag}, comm, call))
WRAP(MPI_Mprobe, (from, tag, comm, message, status), Probe({from, tag}, comm, call))
WRAP_POLL(MPI_Iprobe, (from, tag, comm, found, status))
WRAP_POLL(MPI_Improbe, (from, tag, comm, found, message, status))
WRAP_POLL(MPI_Parrived, (request, partition, found))
// clang-format on

}  // namespace lull::wait
