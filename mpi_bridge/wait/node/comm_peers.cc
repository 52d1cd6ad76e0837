#include "node/comm_peers.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>
#include <string_view>

#include "mpi/library.h"
#include "node/daemon.h"

namespace lull::wait {
namespace {

using SharedPeers = std::shared_ptr<const CommPeers>;  // what an attribute points to

int comm_key = 0;
int window_key = 0;
Handle world;
std::mutex attaching;

int Forget(Handle /*owner*/, int /*key*/, void* peers, void* /*extra*/) {
  ++RecentPeers::current_generation;
  delete static_cast<SharedPeers*>(peers);
  return kSuccess;
}

// The ranks of `group` in MPI_COMM_WORLD, or nothing where that would take too long: Open MPI
// searches for each in turn.
std::vector<int> WorldRanksOf(Handle group, int size) {
  constexpr int64_t kLongestSearch = 1 << 24;
  const int64_t world_size = node.board().shape.ranks;
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  if (group == world) return ranks;
  if (size * world_size > kLongestSearch) return {};
  std::vector<int> translated(size);
  Pmpi<"MPI_Group_translate_ranks">(group, size, ranks.data(), world, translated.data());
  return translated;
}

void IncludeFar(Handle group, CommPeers& peers) {
  const std::vector<int> ranks = WorldRanksOf(group, static_cast<int>(peers.slot_of_rank.size()));
  peers.far.resize(node.board().shape.words_per_set());
  if (ranks.empty()) {
    std::ranges::fill(peers.far, ~uint64_t{0});
    std::ranges::replace(peers.slot_of_rank, kNobody, kSomewhere);
  }
  for (size_t at = 0; at < ranks.size(); ++at) {
    if (peers.slot_of_rank[at] != kNobody || ranks[at] == kUndefined) continue;
    peers.slot_of_rank[at] = FarSlot(ranks[at]);
    peers.far[ranks[at] / 64] |= RankSet::BitOf(ranks[at]);
  }
}

// Adds the members of `group`, and makes it the one that sends address.
void Include(Handle group, CommPeers& peers) {
  int size = 0;
  Pmpi<"MPI_Group_size">(group, &size);
  std::vector<int> slots(node.size());
  std::vector<int> ranks(node.size());
  std::iota(slots.begin(), slots.end(), 0);
  Pmpi<"MPI_Group_translate_ranks">(node.group(), node.size(), slots.data(), group, ranks.data());
  peers.slot_of_rank.assign(size, kNobody);
  for (const SlotId slot : slots) {
    if (ranks[slot] == kUndefined) continue;
    peers.slot_of_rank[ranks[slot]] = slot;
    if (slot != node.self()) peers.others.push_back(slot);
  }
  if (std::ranges::count(peers.slot_of_rank, kNobody) == 0) return;
  peers.whole = false;
  if (daemon.found()) IncludeFar(group, peers);
}

CommPeers Gather(Handle local, Handle remote) {
  CommPeers peers{.whole = true, .inter = remote != abi.group_null};
  Include(local, peers);
  if (peers.inter) Include(remote, peers);
  std::vector<char> is_member(node.size());
  is_member[node.self()] = 1;
  for (const SlotId slot : peers.others) is_member[slot] = 1;
  const size_t key = std::hash<std::string_view>()({is_member.data(), is_member.size()});
  if (!peers.others.empty()) peers.counter = node.CounterFor(key | size_t{1} << 63);
  return peers;
}

CommPeers GatherAndFree(Handle local, Handle remote = abi.group_null) {
  CommPeers peers = Gather(local, remote);
  Pmpi<"MPI_Group_free">(&local);
  if (remote != abi.group_null) Pmpi<"MPI_Group_free">(&remote);
  return peers;
}

const CommPeers& Nobody() {
  static const CommPeers& nobody = *new CommPeers;
  return nobody;
}

template <FunctionName kGet, FunctionName kSet, class Make>
const CommPeers& Attached(Handle handle, int key, Make make) {
  SharedPeers* peers = nullptr;
  int found = 0;
  if (Pmpi<kGet>(handle, key, &peers, &found) != kSuccess) return Nobody();
  if (found == 0) {
    const std::lock_guard lock(attaching);
    Pmpi<kGet>(handle, key, &peers, &found);
    if (found == 0) Pmpi<kSet>(handle, key, peers = new SharedPeers(new CommPeers(make())));
  }
  // Another thread may free the handle during this one's call. The holder is never destroyed, since
  // a program may still call MPI from its exit handlers.
  static thread_local SharedPeers& in_use = *new SharedPeers;
  recent_peers = {};
  return *(in_use = *peers);
}

}  // namespace

void CommPeers::Ring() const {
  if (node.AnyArmed()) {
    for (const SlotId slot : others) node.Ring(slot);
  }
  RingFar();
}

void CommPeers::RingFar() const {
  if (!far.empty()) daemon.Ring(far);
}

std::vector<SlotId> CommPeers::Partners() const {
  std::vector<SlotId> partners = others;
  if (!far.empty()) partners.push_back(kSomewhere);
  return partners;
}

int CopyNothing(Handle /*owner*/, int /*key*/, void* /*extra*/, void* /*value*/, void* /*copy*/,
                int* copied) {
  *copied = 0;
  return kSuccess;
}

void PrepareCommPeers() {
  Pmpi<"MPI_Comm_group">(abi.comm_world, &world);
  Pmpi<"MPI_Comm_create_keyval">(CopyNothing, Forget, &comm_key, nullptr);
  Pmpi<"MPI_Win_create_keyval">(CopyNothing, Forget, &window_key, nullptr);
}

const CommPeers& LookUpPeers(Handle comm) {
  const uint64_t generation = RecentPeers::current_generation;
  if (comm == abi.comm_null || comm == Handle{}) return Nobody();
  const CommPeers& peers = Attached<"MPI_Comm_get_attr", "MPI_Comm_set_attr">(comm, comm_key, [&] {
    Handle local;
    Handle remote = abi.group_null;
    int is_inter = 0;
    Pmpi<"MPI_Comm_group">(comm, &local);
    Pmpi<"MPI_Comm_test_inter">(comm, &is_inter);
    if (is_inter != 0) Pmpi<"MPI_Comm_remote_group">(comm, &remote);
    return GatherAndFree(local, remote);
  });
  if (&peers != &Nobody()) recent_peers = {comm, generation, &peers};
  return peers;
}

const CommPeers& PeersOfWindow(Handle window) {
  if (window == abi.win_null || window == Handle{}) return Nobody();
  return Attached<"MPI_Win_get_attr", "MPI_Win_set_attr">(window, window_key, [&] {
    Handle group;
    Pmpi<"MPI_Win_get_group">(window, &group);
    return GatherAndFree(group);
  });
}

CommPeers PeersOfGroup(Handle group) {
  int rank = kUndefined;
  if (group != abi.group_null) Pmpi<"MPI_Group_rank">(group, &rank);
  return rank == kUndefined ? CommPeers() : Gather(group, abi.group_null);
}

}  // namespace lull::wait
