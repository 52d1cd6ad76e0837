// The memory that the ranks of one node share. Everything in it is a hint: it decides when a rank
// sleeps, never what a call does. It is a memfd, so nothing outlives the ranks.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "wire/bell.h"

namespace lull::wait {

// A rank's number on its node.
using SlotId = int;
inline constexpr SlotId kElsewhere = -1;

// How many different sets of ranks can have their collectives counted.
inline constexpr int kMeetings = 4096;

// Each group of fields has its own cache line, because they are written at different times.
struct Slot {
  alignas(64) Bell bell;
  alignas(64) std::atomic<int> transfers;  // unfinished sends from or to this rank
  alignas(64) std::atomic<int> waiting;    // threads that are in a long blocking call
  std::atomic<bool> finalizing;
  alignas(64) std::atomic<int> sleepers;  // of the whole node, in the first slot only
  alignas(64) std::array<std::atomic<uint32_t>, kMeetings> entered;  // collectives, by meeting
};

class Node {
 public:
  // Collective over MPI_COMM_WORLD. If the memory cannot be shared, each rank is a node of its own.
  void Join();

  int size() const { return size_; }
  SlotId self() const { return self_; }
  MPI_Group group() const { return group_; }  // its ranks are the slot ids
  bool crowded() const { return crowded_; }   // more ranks than cores
  Slot& operator[](SlotId id) const { return slots_[id]; }
  Slot& own() const { return slots_[self_]; }

  // The bytes of unfinished sends from one rank to another, plus one for each.
  std::atomic<int64_t>& Owed(SlotId from, SlotId to) const { return owed_[from * size_ + to]; }

  // The same index on every rank for the same nonzero key, or -1 if there is no room.
  int MeetingFor(uint64_t key) const;

  // How many threads of the node are asleep or about to be.
  std::atomic<int>& sleepers() const { return slots_[0].sleepers; }
  bool AnyArmed() const { return sleepers().load(std::memory_order_relaxed) != 0; }

  bool IsAlive(SlotId id) const;

  void Ring(SlotId id) const {
    if (id != kElsewhere) slots_[id].bell.Ring();
  }
  void RingAll() const;

 private:
  bool Share(MPI_Comm ranks);
  bool Map();

  int size_ = 0;
  SlotId self_ = 0;
  MPI_Group group_{};
  bool crowded_ = false;
  int file_ = -1;
  Slot* slots_ = nullptr;
  std::atomic<uint64_t>* meeting_keys_ = nullptr;
  std::atomic<int64_t>* owed_ = nullptr;
};

inline constinit Node node;

}  // namespace lull::wait
