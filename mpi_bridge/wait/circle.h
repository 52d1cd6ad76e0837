// The ranks of a communicator or window, and how each can be rung.
#pragma once

#include <mpi.h>

#include <memory>
#include <vector>

#include "node.h"

namespace lull::wait {

struct Circle {
  // `rank` as a send names it, so in the remote group of an intercommunicator.
  SlotId SlotOf(int rank) const {
    return static_cast<size_t>(rank) < slot_of_rank.size() ? slot_of_rank[rank] : kNobody;
  }
  void Ring() const;
  void RingFar() const;
  // Those that a non-blocking collective concerns.
  std::vector<SlotId> Partners() const;

  std::vector<SlotId> slot_of_rank;
  std::vector<SlotId> others;  // on this node, of both groups, without this rank
  std::vector<uint64_t> far;   // a mask of those on other nodes; empty if none can be rung
  bool whole = false;          // no member is elsewhere
  bool inter = false;
  int meeting = -1;  // where its collectives are counted; shared by all circles of the same ranks
};

// Must come once, before the others.
void PrepareCircles();

// These involve no other rank. The circle lives as long as the handle, and a null one has an empty
// circle.
const Circle& CircleOf(MPI_Comm comm);
const Circle& CircleOfWindow(MPI_Win window);

Circle CircleOfGroup(MPI_Group group);

}  // namespace lull::wait
