#include "node/node.h"

#include <fcntl.h>
#include <lull/lull.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>

#include "mpi/library.h"
#include "node/daemon.h"
#include "process.h"

namespace lull::wait {
namespace {

template <class Value>
void UniteBits(Value& value, Handle ranks) {
  Pmpi<"MPI_Allreduce">(abi.in_place, &value, sizeof value, abi.byte, abi.bitwise_or, ranks);
}

// A rank holds a lock on its own byte of the file. The kernel drops it when the rank dies, and a
// forked child does not inherit it.
struct flock LifeOf(SlotId id) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = id, .l_len = 1};
}

}  // namespace

void Node::Join(Handle world) {
  Handle ranks;
  Pmpi<"MPI_Comm_split_type">(world, abi.comm_type_shared, 0, abi.info_null, &ranks);
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  UniteBits(cores, ranks);
  Pmpi<"MPI_Comm_size">(ranks, &size_);
  crowded_ = size_ > CPU_COUNT(&cores);
  if (!process.settings.rings || !Share(ranks)) {
    Pmpi<"MPI_Comm_free">(&ranks);
    Pmpi<"MPI_Comm_dup">(abi.comm_self, &ranks);
    if (!Share(ranks)) Refuse(LULL_SYSTEM, "cannot map memory for the drop-in: %m");
  }
  Pmpi<"MPI_Comm_free">(&ranks);
}

bool Node::Share(Handle ranks) {
  Pmpi<"MPI_Comm_size">(ranks, &size_);
  Pmpi<"MPI_Comm_rank">(ranks, &self_);
  struct {
    std::array<char, 64> path;
    struct stat file;
  } offer{};
  if (self_ == 0) {
    file_ = memfd_create("lull-bells", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    fcntl(file_, F_ADD_SEALS, F_SEAL_SHRINK);  // or the daemon would not map it
    std::snprintf(offer.path.data(), offer.path.size(), "/proc/%d/fd/%d", getpid(), file_);
    fstat(file_, &offer.file);
  }
  Pmpi<"MPI_Bcast">(&offer, sizeof offer, abi.byte, 0, ranks);
  // In another pid namespace the path may lead to some other file.
  if (struct stat seen{}; self_ != 0 && stat(offer.path.data(), &seen) == 0 &&
                          seen.st_dev == offer.file.st_dev && seen.st_ino == offer.file.st_ino) {
    file_ = open(offer.path.data(), O_RDWR | O_CLOEXEC);
  }
  bool failed = !Map();
  UniteBits(failed, ranks);
  Pmpi<"MPI_Comm_group">(ranks, &group_);
  return !failed;
}

bool Node::Map() {
  int ranks = 0;
  int rank = 0;
  Pmpi<"MPI_Comm_size">(abi.comm_world, &ranks);
  Pmpi<"MPI_Comm_rank">(abi.comm_world, &rank);
  const size_t slots = size_;
  const BoardShape shape{static_cast<uint32_t>(ranks), static_cast<uint32_t>(size_), sizeof(Slot)};
  const size_t bytes = shape.bytes() + (kCounters + slots * slots) * sizeof(uint64_t);
  if (ftruncate(file_, static_cast<off_t>(bytes)) != 0) return false;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
  if (memory == MAP_FAILED) return false;
  board_ = Board(memory, shape);
  slots_ = static_cast<Slot*>(&board_[0]);
  own().rank = rank;
  counter_keys_ = reinterpret_cast<std::atomic<uint64_t>*>(slots_ + slots);
  owed_ = reinterpret_cast<std::atomic<int64_t>*>(counter_keys_ + kCounters);
  struct flock life = LifeOf(self_);
  return fcntl(file_, F_SETLK, &life) == 0;
}

int Node::CounterFor(uint64_t key) const {
  for (int probe = 0; probe < kCounters; ++probe) {
    const int index = static_cast<int>((key + probe) % kCounters);
    uint64_t found = 0;
    if (counter_keys_[index].compare_exchange_strong(found, key) || found == key) return index;
  }
  return -1;
}

bool Node::IsAlive(SlotId id) const {
  struct flock life = LifeOf(id);
  return fcntl(file_, F_GETLK, &life) == 0 && life.l_type != F_UNLCK;
}

void Node::RingFar(SlotId id) { id == kSomewhere ? daemon.RingAll() : daemon.Ring(FarRank(id)); }

int32_t Node::WorldRankOf(SlotId id) const {
  if (id == kNobody || id == kSomewhere) return id == kNobody ? Errand::kNone : Errand::kUnknown;
  return static_cast<int32_t>(id >= 0 ? slots_[id].rank : FarRank(id));
}

void Node::RingAll() const {
  Bell::Fence();
  for (SlotId id = 0; id < size_; ++id) slots_[id].bell.RingFenced();
}

}  // namespace lull::wait
