// Collectives, in both forms, and the making of communicators.
#include "sleep/collective_wait.h"
#include "wrappers/requests.h"
#include "wrappers/wrap.h"

namespace lull::wait {
namespace {

using enum CollectiveWait::Needs;

// For where the arguments that tell the size may be valid on some ranks only.
constexpr int64_t kUnknownBytes = 1 << 20;

bool IsRoot(int root, Handle comm) {
  return root == abi.root || (!PeersOf(comm).inter && PeersOf(comm).SlotOf(root) == node.self());
}

int64_t Ranks(Handle comm) { return static_cast<int64_t>(PeersOf(comm).slot_of_rank.size()); }

int64_t Total(Counts counts, Handle comm) {
  int64_t total = 0;
  for (int64_t at = counts.array != nullptr ? Ranks(comm) : 0; at > 0;) total += counts[--at];
  return total;
}

int64_t Piece(Count count, Handle type) { return Bytes(count, type); }

// For `each` elements to or from every rank.
int64_t ToAll(Count each, Handle type, Handle comm) { return Bytes(each * Ranks(comm), type); }

// What a rank moves in a gather or scatter: its own piece, or as the root all of them.
template <class AtRoot>
int64_t Rooted(Count count, Handle type, int root, Handle comm, AtRoot at_root) {
  if (root == abi.proc_null) return 0;
  return IsRoot(root, comm) ? at_root() : Bytes(count, type);
}

int64_t Whole(Count count, Handle type, int root) {
  return root == abi.proc_null ? 0 : Bytes(count, type);
}

int Started(int code, Handle comm, int64_t bytes, Handles request) {
  if (code == kSuccess) Track(request[0], {PeersOf(comm).Partners(), bytes});
  return code;
}

template <class Call>
int MeetAll(Handle comm, Call call) {
  return CollectiveWait(PeersOf(comm), kAll).Run(call);
}

template <class Call>
int MeetGroup(Handle group, Call call) {
  return RunCollective(PeersOfGroup(group), kAll, call);
}

// The other group is unknown until the call is over, so all who might be in it are rung.
template <class Call>
int MeetOtherGroup(const CommPeers& own, Call call) {
  node.RingAll();
  node.Ring(kSomewhere);
  const int code = RunCollective(own, kOutsiders, call);
  node.RingAll();
  return code;
}

// The calls of the other ranks on the communicator are about to fail.
int Revoked(int code, Handle comm) {
  node.NoteFailedCollective();
  PeersOf(comm).Ring();
  return code;
}

}  // namespace

// clang-format off
#define WRAP_BOTH(WRAPPER, blocking, immediate, parameters, needs, root, ...)                 \
  WRAPPER(blocking, parameters, CollectiveWait(PeersOf(comm), needs, __VA_ARGS__, root).Run(call)) \
  WRAPPER(immediate, (LULL_STRIP parameters, request), Started(call(), comm, __VA_ARGS__, request))
#define ROOTED(blocking, immediate, parameters, needs, ...) \
  WRAP_BOTH(WRAP_COUNTED, blocking, immediate, parameters, needs, root, __VA_ARGS__)
#define ROOTLESS(blocking, immediate, parameters, needs, ...) \
  WRAP_BOTH(WRAP_COUNTED, blocking, immediate, parameters, needs, abi.proc_null, __VA_ARGS__)

WRAP_BOTH(WRAP, MPI_Barrier, MPI_Ibarrier, (comm), kAll, abi.proc_null, 0)

ROOTED(MPI_Bcast, MPI_Ibcast, (data, count, type, root, comm), kRoot, Whole(count, type, root))
ROOTED(MPI_Reduce, MPI_Ireduce, (in, out, count, type, op, root, comm), kSome, Whole(count, type, root))
ROOTED(MPI_Scatter, MPI_Iscatter, (in, each, in_type, out, count, type, root, comm), kRoot,
       Rooted(count, type, root, comm, [&] { return ToAll(each, in_type, comm); }))
ROOTED(MPI_Scatterv, MPI_Iscatterv, (in, counts, places, in_type, out, count, type, root, comm), kRoot,
       Rooted(count, type, root, comm, [&] { return Bytes(Total(counts, comm), in_type); }))
ROOTED(MPI_Gather, MPI_Igather, (in, count, type, out, each, out_type, root, comm), kSome,
       Rooted(count, type, root, comm, [&] { return ToAll(each, out_type, comm); }))
ROOTED(MPI_Gatherv, MPI_Igatherv, (in, count, type, out, counts, places, out_type, root, comm), kSome,
       Rooted(count, type, root, comm, [&] { return Bytes(Total(counts, comm), out_type); }))

ROOTLESS(MPI_Allreduce, MPI_Iallreduce, (in, out, count, type, op, comm), kAll, Piece(count, type))
ROOTLESS(MPI_Allgather, MPI_Iallgather, (in, in_count, in_type, out, each, type, comm), kAll,
         ToAll(each, type, comm))
ROOTLESS(MPI_Alltoall, MPI_Ialltoall, (in, in_count, in_type, out, each, type, comm), kAll,
         ToAll(each, type, comm))
ROOTLESS(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, (in, out, each, type, op, comm), kAll,
         ToAll(each, type, comm))

// In these a rank whose counts are zero, or that comes early in the order, needs only some others.
ROOTLESS(MPI_Allgatherv, MPI_Iallgatherv, (in, in_count, in_type, out, counts, places, type, comm), kSome,
         Bytes(Total(counts, comm), type))
ROOTLESS(MPI_Alltoallv, MPI_Ialltoallv, (in, in_counts, in_places, in_type, out, counts, places, type, comm),
         kSome, Bytes(Total(counts, comm), type) +
                (in.bits == abi.in_place ? 0 : Bytes(Total(in_counts, comm), in_type)))
ROOTLESS(MPI_Alltoallw, MPI_Ialltoallw,
         (in, in_counts, in_places, in_types, out, counts, places, types, comm), kSome, kUnknownBytes)
ROOTLESS(MPI_Reduce_scatter, MPI_Ireduce_scatter, (in, out, counts, type, op, comm), kSome,
         PeersOf(comm).inter ? kUnknownBytes : Bytes(Total(counts, comm), type))
ROOTLESS(MPI_Scan, MPI_Iscan, (in, out, count, type, op, comm), kSome, Piece(count, type))
ROOTLESS(MPI_Exscan, MPI_Iexscan, (in, out, count, type, op, comm), kSome, Piece(count, type))
ROOTLESS(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, (in, in_count, in_type, out, each, type, comm),
         kSome, Piece(each, type))
ROOTLESS(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv,
         (in, count, type, out, counts, places, out_type, comm), kSome, Piece(count, type))
ROOTLESS(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, (in, in_count, in_type, out, each, type, comm),
         kSome, Piece(each, type))
ROOTLESS(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv,
         (in, in_counts, in_places, in_type, out, counts, places, type, comm), kSome, kUnknownBytes)
ROOTLESS(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw,
         (in, in_counts, in_places, in_types, out, counts, places, types, comm), kSome, kUnknownBytes)

WRAP(MPI_Comm_dup, (comm, made), MeetAll(comm, call))
WRAP(MPI_Comm_dup_with_info, (comm, info, made), MeetAll(comm, call))
WRAP(MPI_Comm_idup, (comm, made, request), Started(call(), comm, 0, request))
WRAP(MPI_Comm_split, (comm, color, key, made), MeetAll(comm, call))
WRAP(MPI_Comm_split_type, (comm, kind, key, info, made), MeetAll(comm, call))
WRAP(MPI_Comm_create, (comm, group, made), MeetAll(comm, call))
WRAP(MPI_Comm_create_group, (comm, group, tag, made), MeetGroup(group, call))
WRAP(MPI_Intercomm_create, (comm, leader, bridge, remote_leader, tag, made),
     MeetOtherGroup(PeersOf(comm), call))
WRAP(MPI_Intercomm_merge, (comm, high, made), MeetAll(comm, call))
WRAP(MPI_Cart_create, (comm, axes, sizes, periods, reorder, made), MeetAll(comm, call))
WRAP(MPI_Cart_sub, (comm, kept, made), MeetAll(comm, call))
WRAP(MPI_Graph_create, (comm, nodes, index, edges, reorder, made), MeetAll(comm, call))
WRAP(MPI_Dist_graph_create, (comm, count, sources, degrees, targets, weights, info, reorder, made),
     MeetAll(comm, call))
WRAP(MPI_Dist_graph_create_adjacent, (comm, in_degree, sources, in_weights, out_degree, targets,
                                  out_weights, info, reorder, made), MeetAll(comm, call))
WRAP(MPI_Comm_idup_with_info, (comm, info, made, request), Started(call(), comm, 0, request))
WRAP(MPI_Comm_create_from_group, (group, tag, info, handler, made), MeetGroup(group, call))
WRAP(MPI_Intercomm_create_from_groups,
     (group, leader, remote_group, remote_leader, tag, info, handler, made),
     MeetOtherGroup(PeersOfGroup(group), call))
WRAP(MPI_Comm_set_info, (comm, info), CollectiveWait(PeersOf(comm), kSome).Run(call))

// Fault tolerance.
WRAP(MPIX_Comm_revoke, (comm), Revoked(call(), comm))
WRAP(MPIX_Comm_shrink, (comm, made), CollectiveWait(PeersOf(comm), kOutsiders).Run(call))
WRAP(MPIX_Comm_agree, (comm, flag), CollectiveWait(PeersOf(comm), kOutsiders).Run(call))
WRAP(MPIX_Comm_ishrink, (comm, made, request), Started(call(), comm, 0, request))
WRAP(MPIX_Comm_iagree, (comm, flag, request), Started(call(), comm, 0, request))
// clang-format on

}  // namespace lull::wait
