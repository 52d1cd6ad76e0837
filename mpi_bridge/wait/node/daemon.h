// This rank's connection to its node's daemon, if one runs; wire/board.h says what they share. The
// rank never waits for the daemon, except once in MPI_Init, and does well enough without.
#pragma once

#include <mutex>
#include <span>

#include "mpi/abi.h"
#include "process.h"
#include "wire/board.h"

namespace lull::wait {

class Daemon {
 public:
  // Collective like Node::Join, and after it.
  void Register(Handle world);
  void Leave();

  // True if it was there in MPI_Init.
  bool found() const { return found_; }

  // True if it still is. One that has restarted is told of this rank again.
  bool Keep();

  // Each rings those that are known to be asleep. The mask is as for RankSet.
  void Ring(uint32_t rank);
  void Ring(std::span<const uint64_t> mask);
  void RingAll();

  // How often this rank has had the daemon look at the board.
  int64_t signals() const { return signals_; }

  // Tells all nodes that this rank is going to sleep. What it owes must be on the board.
  void Doze(bool owes);
  bool KnownAsleep() const;

 private:
  bool Connect();
  void Signal();

  bool found_ = false;
  std::atomic<int64_t> signals_ = 0;
  std::mutex mutex_;
  int socket_ = -1;
  Clock::time_point next_attempt_;
  BoardHello hello_;
};

inline constinit Daemon daemon;

}  // namespace lull::wait
