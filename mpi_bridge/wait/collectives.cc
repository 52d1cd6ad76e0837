// Collectives, in both forms, and the making of communicators.
#include <algorithm>
#include <numeric>

#include "meeting.h"
#include "requests.h"
#include "wrap.h"

namespace lull::wait {
namespace {

using enum Meeting::Needs;

// For where the arguments that tell the size may be valid on some ranks only.
constexpr int64_t kUnknownBytes = 1 << 20;

bool IsRoot(int root, MPI_Comm comm) {
  return root == MPI_ROOT || (!CircleOf(comm).inter && CircleOf(comm).SlotOf(root) == node.self());
}

int64_t Ranks(MPI_Comm comm) { return static_cast<int64_t>(CircleOf(comm).slot_of_rank.size()); }

template <class Count>
int64_t Total(const Count* counts, MPI_Comm comm) {
  return counts == nullptr ? 0 : std::accumulate(counts, counts + Ranks(comm), int64_t{0});
}

// What a rank moves in a gather or scatter: its own piece, or as the root all of them.
template <class AtRoot>
int64_t Rooted(int64_t count, MPI_Datatype type, int root, MPI_Comm comm, AtRoot at_root) {
  if (root == MPI_PROC_NULL) return 0;
  return IsRoot(root, comm) ? at_root() : Bytes(count, type);
}

int64_t Whole(int64_t count, MPI_Datatype type, int root) {
  return root == MPI_PROC_NULL ? 0 : Bytes(count, type);
}

int Started(int code, MPI_Comm comm, int64_t bytes, const MPI_Request* request) {
  if (code == MPI_SUCCESS) Track(*request, {CircleOf(comm).Partners(), bytes});
  return code;
}

template <class Call>
int MeetAll(MPI_Comm comm, Call call) {
  return Meeting(CircleOf(comm), kAll).During(call);
}

template <class Call>
int MeetGroup(MPI_Group group, Call call) {
  const Circle circle = CircleOfGroup(group);
  return Meeting(circle, kAll).During(call);
}

// The other group is unknown until the call is over, so all who might be in it are rung.
template <class Call>
int MeetOtherGroup(MPI_Comm comm, Call call) {
  node.RingAll();
  node.Ring(kSomewhere);
  const int code = Meeting(CircleOf(comm), kOutsiders).During(call);
  node.RingAll();
  return code;
}

}  // namespace

// clang-format off
#define WRAP_BOTH(WRAPPER, blocking, immediate, parameters, needs, root, ...)                 \
  WRAPPER(blocking, parameters, Meeting(CircleOf(comm), needs, __VA_ARGS__, root).During(call)) \
  WRAPPER(immediate, (LULL_STRIP parameters, request), Started(call(), comm, __VA_ARGS__, request))
#define ROOTED(blocking, immediate, parameters, needs, ...) \
  WRAP_BOTH(WRAP_COUNTED, blocking, immediate, parameters, needs, root, __VA_ARGS__)
#define ROOTLESS(blocking, immediate, parameters, needs, ...) \
  WRAP_BOTH(WRAP_COUNTED, blocking, immediate, parameters, needs, MPI_PROC_NULL, __VA_ARGS__)

WRAP_BOTH(WRAP, Barrier, Ibarrier, (comm), kAll, MPI_PROC_NULL, 0)

ROOTED(Bcast, Ibcast, (data, count, type, root, comm), kRoot, Whole(count, type, root))
ROOTED(Reduce, Ireduce, (in, out, count, type, op, root, comm), kSome, Whole(count, type, root))
ROOTED(Scatter, Iscatter, (in, each, in_type, out, count, type, root, comm), kRoot,
       Rooted(count, type, root, comm, [&] { return Bytes(each * Ranks(comm), in_type); }))
ROOTED(Scatterv, Iscatterv, (in, counts, places, in_type, out, count, type, root, comm), kRoot,
       Rooted(count, type, root, comm, [&] { return Bytes(Total(counts, comm), in_type); }))
ROOTED(Gather, Igather, (in, count, type, out, each, out_type, root, comm), kSome,
       Rooted(count, type, root, comm, [&] { return Bytes(each * Ranks(comm), out_type); }))
ROOTED(Gatherv, Igatherv, (in, count, type, out, counts, places, out_type, root, comm), kSome,
       Rooted(count, type, root, comm, [&] { return Bytes(Total(counts, comm), out_type); }))

ROOTLESS(Allreduce, Iallreduce, (in, out, count, type, op, comm), kAll, Bytes(count, type))
ROOTLESS(Allgather, Iallgather, (in, in_count, in_type, out, each, type, comm), kAll,
         Bytes(each * Ranks(comm), type))
ROOTLESS(Alltoall, Ialltoall, (in, in_count, in_type, out, each, type, comm), kAll,
         Bytes(each * Ranks(comm), type))
ROOTLESS(Reduce_scatter_block, Ireduce_scatter_block, (in, out, each, type, op, comm), kAll,
         Bytes(each * Ranks(comm), type))

// In these a rank whose counts are zero, or that comes early in the order, needs only some others.
ROOTLESS(Allgatherv, Iallgatherv, (in, in_count, in_type, out, counts, places, type, comm), kSome,
         Bytes(Total(counts, comm), type))
ROOTLESS(Alltoallv, Ialltoallv, (in, in_counts, in_places, in_type, out, counts, places, type, comm),
         kSome, Bytes(Total(counts, comm), type) +
                (in == MPI_IN_PLACE ? 0 : Bytes(Total(in_counts, comm), in_type)))
ROOTLESS(Alltoallw, Ialltoallw,
         (in, in_counts, in_places, in_types, out, counts, places, types, comm), kSome, kUnknownBytes)
ROOTLESS(Reduce_scatter, Ireduce_scatter, (in, out, counts, type, op, comm), kSome,
         CircleOf(comm).inter ? kUnknownBytes : Bytes(Total(counts, comm), type))
ROOTLESS(Scan, Iscan, (in, out, count, type, op, comm), kSome, Bytes(count, type))
ROOTLESS(Exscan, Iexscan, (in, out, count, type, op, comm), kSome, Bytes(count, type))
ROOTLESS(Neighbor_allgather, Ineighbor_allgather, (in, in_count, in_type, out, each, type, comm),
         kSome, Bytes(each, type))
ROOTLESS(Neighbor_allgatherv, Ineighbor_allgatherv,
         (in, count, type, out, counts, places, out_type, comm), kSome, Bytes(count, type))
ROOTLESS(Neighbor_alltoall, Ineighbor_alltoall, (in, in_count, in_type, out, each, type, comm),
         kSome, Bytes(each, type))
ROOTLESS(Neighbor_alltoallv, Ineighbor_alltoallv,
         (in, in_counts, in_places, in_type, out, counts, places, type, comm), kSome, kUnknownBytes)
ROOTLESS(Neighbor_alltoallw, Ineighbor_alltoallw,
         (in, in_counts, in_places, in_types, out, counts, places, types, comm), kSome, kUnknownBytes)

WRAP(Comm_dup, (comm, made), MeetAll(comm, call))
WRAP(Comm_dup_with_info, (comm, info, made), MeetAll(comm, call))
WRAP(Comm_idup, (comm, made, request), Started(call(), comm, 0, request))
WRAP(Comm_split, (comm, color, key, made), MeetAll(comm, call))
WRAP(Comm_split_type, (comm, kind, key, info, made), MeetAll(comm, call))
WRAP(Comm_create, (comm, group, made), MeetAll(comm, call))
WRAP(Comm_create_group, (comm, group, tag, made), MeetGroup(group, call))
WRAP(Intercomm_create, (comm, leader, bridge, remote_leader, tag, made), MeetOtherGroup(comm, call))
WRAP(Intercomm_merge, (comm, high, made), MeetAll(comm, call))
WRAP(Cart_create, (comm, axes, sizes, periods, reorder, made), MeetAll(comm, call))
WRAP(Cart_sub, (comm, kept, made), MeetAll(comm, call))
WRAP(Graph_create, (comm, nodes, index, edges, reorder, made), MeetAll(comm, call))
WRAP(Dist_graph_create, (comm, count, sources, degrees, targets, weights, info, reorder, made),
     MeetAll(comm, call))
WRAP(Dist_graph_create_adjacent, (comm, in_degree, sources, in_weights, out_degree, targets,
                                  out_weights, info, reorder, made), MeetAll(comm, call))
#if MPI_VERSION >= 4
WRAP(Comm_idup_with_info, (comm, info, made, request), Started(call(), comm, 0, request))
#endif
// clang-format on

}  // namespace lull::wait
