#include "circle.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <string_view>

#include "daemon.h"

namespace lull::wait {
namespace {

int comm_key = MPI_KEYVAL_INVALID;
int window_key = MPI_KEYVAL_INVALID;
MPI_Group world{};
std::mutex attaching;

// An attribute look-up would cost a tenth of a small message, so each thread remembers its last.
// A freed handle may be reused, which the generation tells.
std::atomic<uint64_t> generation = 1;
struct Recent {
  MPI_Comm comm;
  uint64_t generation;
  const Circle* circle;
};
constinit thread_local Recent recent{};

template <class Handle>
int Forget(Handle /*handle*/, int /*key*/, void* circle, void* /*extra*/) {
  ++generation;
  delete static_cast<Circle*>(circle);
  return MPI_SUCCESS;
}

// The ranks of `group` in MPI_COMM_WORLD, or nothing where that would take too long: Open MPI
// searches for each in turn.
std::vector<int> WorldRanksOf(MPI_Group group, int size) {
  constexpr int64_t kLongestSearch = 1 << 24;
  const int64_t world_size = node.board().shape.ranks;
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  if (group == world) return ranks;
  if (size * world_size > kLongestSearch) return {};
  std::vector<int> translated(size);
  PMPI_Group_translate_ranks(group, size, ranks.data(), world, translated.data());
  return translated;
}

void IncludeFar(MPI_Group group, Circle& circle) {
  const std::vector<int> ranks = WorldRanksOf(group, static_cast<int>(circle.slot_of_rank.size()));
  circle.far.resize(node.board().shape.words_per_set());
  if (ranks.empty()) {
    std::ranges::fill(circle.far, ~uint64_t{0});
    std::ranges::replace(circle.slot_of_rank, kNobody, kSomewhere);
  }
  for (size_t at = 0; at < ranks.size(); ++at) {
    if (circle.slot_of_rank[at] != kNobody || ranks[at] == MPI_UNDEFINED) continue;
    circle.slot_of_rank[at] = FarSlot(ranks[at]);
    circle.far[ranks[at] / 64] |= RankSet::BitOf(ranks[at]);
  }
}

// Adds the members of `group`, and makes it the one that sends address.
void Include(MPI_Group group, Circle& circle) {
  int size = 0;
  PMPI_Group_size(group, &size);
  std::vector<int> slots(node.size());
  std::vector<int> ranks(node.size());
  std::iota(slots.begin(), slots.end(), 0);
  PMPI_Group_translate_ranks(node.group(), node.size(), slots.data(), group, ranks.data());
  circle.slot_of_rank.assign(size, kNobody);
  for (const SlotId slot : slots) {
    if (ranks[slot] == MPI_UNDEFINED) continue;
    circle.slot_of_rank[ranks[slot]] = slot;
    if (slot != node.self()) circle.others.push_back(slot);
  }
  if (std::ranges::count(circle.slot_of_rank, kNobody) == 0) return;
  circle.whole = false;
  if (daemon.found()) IncludeFar(group, circle);
}

Circle Gather(MPI_Group local, MPI_Group remote) {
  Circle circle{.whole = true, .inter = remote != MPI_GROUP_NULL};
  Include(local, circle);
  if (circle.inter) Include(remote, circle);
  std::vector<char> is_member(node.size());
  is_member[node.self()] = 1;
  for (const SlotId slot : circle.others) is_member[slot] = 1;
  const size_t key = std::hash<std::string_view>()({is_member.data(), is_member.size()});
  if (!circle.others.empty()) circle.meeting = node.MeetingFor(key | size_t{1} << 63);
  return circle;
}

Circle GatherAndFree(MPI_Group local, MPI_Group remote = MPI_GROUP_NULL) {
  Circle circle = Gather(local, remote);
  PMPI_Group_free(&local);
  if (remote != MPI_GROUP_NULL) PMPI_Group_free(&remote);
  return circle;
}

const Circle& Nobody() {
  static const Circle& nobody = *new Circle;
  return nobody;
}

template <class Handle, class Get, class Set, class Make>
const Circle& Attached(Handle handle, int key, Get get, Set set, Make make) {
  Circle* circle = nullptr;
  int found = 0;
  if (get(handle, key, &circle, &found) != MPI_SUCCESS) return Nobody();
  if (found != 0) return *circle;
  const std::lock_guard lock(attaching);
  get(handle, key, &circle, &found);
  if (found == 0) set(handle, key, circle = new Circle(make()));
  return *circle;
}

}  // namespace

void Circle::Ring() const {
  Bell::Fence();
  for (const SlotId slot : others) node[slot].bell.RingFenced();
  RingFar();
}

void Circle::RingFar() const {
  if (!far.empty()) daemon.Ring(far);
}

std::vector<SlotId> Circle::Partners() const {
  std::vector<SlotId> partners = others;
  if (!far.empty()) partners.push_back(kSomewhere);
  return partners;
}

void PrepareCircles() {
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, Forget<MPI_Comm>, &comm_key, nullptr);
  PMPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, Forget<MPI_Win>, &window_key, nullptr);
}

const Circle& CircleOf(MPI_Comm comm) {
  const uint64_t current = generation.load(std::memory_order_relaxed);
  if (recent.comm == comm && recent.generation == current) return *recent.circle;
  if (comm == MPI_COMM_NULL || comm == MPI_Comm{}) return Nobody();
  const Circle& circle = Attached(comm, comm_key, PMPI_Comm_get_attr, PMPI_Comm_set_attr, [&] {
    MPI_Group local = MPI_GROUP_NULL;
    MPI_Group remote = MPI_GROUP_NULL;
    int is_inter = 0;
    PMPI_Comm_group(comm, &local);
    PMPI_Comm_test_inter(comm, &is_inter);
    if (is_inter != 0) PMPI_Comm_remote_group(comm, &remote);
    return GatherAndFree(local, remote);
  });
  if (&circle != &Nobody()) recent = {comm, current, &circle};
  return circle;
}

const Circle& CircleOfWindow(MPI_Win window) {
  if (window == MPI_WIN_NULL || window == MPI_Win{}) return Nobody();
  return Attached(window, window_key, PMPI_Win_get_attr, PMPI_Win_set_attr, [&] {
    MPI_Group group = MPI_GROUP_NULL;
    PMPI_Win_get_group(window, &group);
    return GatherAndFree(group);
  });
}

Circle CircleOfGroup(MPI_Group group) {
  int rank = MPI_UNDEFINED;
  if (group != MPI_GROUP_NULL) PMPI_Group_rank(group, &rank);
  return rank == MPI_UNDEFINED ? Circle() : Gather(group, MPI_GROUP_NULL);
}

}  // namespace lull::wait
