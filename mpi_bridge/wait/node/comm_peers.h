// The ranks of a communicator or window, and how each can be rung.
#pragma once

#include <vector>

#include "node/node.h"

namespace lull::wait {

struct CommPeers {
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
  int counter = -1;  // where its collectives are counted, with all others of the same ranks
};

// Must come once, before the others.
void PrepareCommPeers();

// These involve no other rank. The result lives as long as the handle, or until this thread's next
// look-up if that is later. It is empty for a null handle.
const CommPeers& LookUpPeers(Handle comm);
const CommPeers& PeersOfWindow(Handle window);

CommPeers PeersOfGroup(Handle group);

// An attribute look-up would cost a tenth of a small message, so each thread remembers its last.
// A freed handle may be reused, which the generation tells.
struct RecentPeers {
  static inline constinit std::atomic<uint64_t> current_generation = 1;

  Handle comm;
  uint64_t generation = 0;
  const CommPeers* peers = nullptr;
};
inline constinit thread_local RecentPeers recent_peers;

inline const CommPeers& PeersOf(Handle comm) {
  const bool known =
      recent_peers.comm == comm &&
      recent_peers.generation == RecentPeers::current_generation.load(std::memory_order_relaxed);
  return known ? *recent_peers.peers : LookUpPeers(comm);
}

// An attribute's copy function that copies nothing.
int CopyNothing(Handle owner, int key, void* extra, void* value, void* copy, int* copied);

}  // namespace lull::wait
