// The memory that the ranks of one node share. Everything in it is a hint: it decides when a rank
// sleeps, never what a call does. It is a memfd, so nothing outlives the ranks.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "mpi/abi.h"
#include "wire/board.h"

namespace lull::wait {

// A rank's number on its node. For others it is negative.
using SlotId = int;
inline constexpr SlotId kNobody = -1;     // that a ring could reach
inline constexpr SlotId kSomewhere = -2;  // any rank of another node
constexpr SlotId FarSlot(int world_rank) { return -3 - world_rank; }
constexpr uint32_t FarRank(SlotId id) { return -3 - id; }

// How many different sets of ranks can have their collectives counted.
inline constexpr int kCounters = 4096;

// Each group of fields has its own cache line, because they are written at different times.
struct Slot : Berth {
  alignas(64) std::atomic<int> transfers;  // unfinished sends from or to this rank
  alignas(64) std::atomic<int> waiting;    // threads that are in a long blocking call
  std::atomic<int64_t> rings_by_polls;     // since anything happened that could have let data move
  std::atomic<bool> finalizing;
  // These two are of the whole node, and in the first slot only.
  alignas(64) std::atomic<int> sleepers;
  std::atomic<bool> collective_failed;
  alignas(64) std::array<std::atomic<uint32_t>, kCounters> entered;  // collectives, by set of ranks
};

class Node {
 public:
  // Collective over `world`, a copy of MPI_COMM_WORLD. If the memory cannot be shared, each rank is
  // a node of its own.
  void Join(Handle world);

  int size() const { return size_; }
  SlotId self() const { return self_; }
  Handle group() const { return group_; }    // its ranks are the slot ids
  bool crowded() const { return crowded_; }  // more ranks than cores
  Slot& operator[](SlotId id) const { return slots_[id]; }
  const Board& board() const { return board_; }
  int file() const { return file_; }
  Slot& own() const { return slots_[self_]; }

  // The bytes of unfinished sends from one rank to another, plus one for each.
  std::atomic<int64_t>& Owed(SlotId from, SlotId to) const { return owed_[from * size_ + to]; }

  // The same index on every rank for the same nonzero key, or -1 if there is no room.
  int CounterFor(uint64_t key) const;

  // How many threads of the node are asleep or about to be.
  std::atomic<int>& sleepers() const { return slots_[0].sleepers; }
  bool AnyArmed() const { return sleepers().load(std::memory_order_relaxed) != 0; }

  // After an error or a revoke, some ranks may have entered collectives that others never will.
  void NoteFailedCollective() const { slots_[0].collective_failed = true; }
  bool AnyCollectiveFailed() const { return slots_[0].collective_failed; }

  bool IsAlive(SlotId id) const;

  // It needs no fence: a rank that has armed its bell looks many more times before it sleeps.
  void Ring(SlotId id) const {
    if (id != kNobody) id >= 0 ? slots_[id].bell.RingFenced() : RingFar(id);
  }
  void RingAll() const;  // of this node

  // As Errand has it.
  int32_t WorldRankOf(SlotId id) const;

 private:
  bool Share(Handle ranks);
  bool Map();
  static void RingFar(SlotId id);

  int size_ = 0;
  SlotId self_ = 0;
  Handle group_{};
  bool crowded_ = false;
  int file_ = -1;
  Board board_;
  Slot* slots_ = nullptr;
  std::atomic<uint64_t>* counter_keys_ = nullptr;
  std::atomic<int64_t>* owed_ = nullptr;
};

inline constinit Node node;

}  // namespace lull::wait
