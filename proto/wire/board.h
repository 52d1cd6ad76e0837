// The board: the start of the memory that the drop-in's ranks on one node share, which their daemon
// maps too. It shows what each rank waits for, and carries rings between nodes.
//
// Each rank connects to the broker's socket and sends a BoardHello with the memory's descriptor.
// The connection then stands for the rank, and any byte on it has the daemon look at the board.
//
// A rank that has long been quiet puts itself in `dozing`. The job's home then puts it in `asleep`
// on every node, and only when it sees that on its own does it sleep deeply. Whoever sends it
// something moves it to `rung`. So each sleep is rung once from each node at most, and ranks that
// are busy never involve a daemon.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <span>

#include "wire/bell.h"

namespace lull {

// A v1::Home, which the drop-in carries without reading it.
struct SealedHome {
  uint32_t size = 0;
  std::array<char, 2044> bytes{};
};

struct BoardShape {
  static constexpr uint32_t kMaxRanks = 1 << 22;
  static constexpr uint32_t kMaxBerths = 1 << 12;

  // Rounded up to whole cache lines.
  size_t words_per_set() const { return (size_t{ranks} + 511) / 512 * 8; }
  size_t bytes() const { return 5 * words_per_set() * sizeof(uint64_t) + size_t{berths} * stride; }

  uint32_t ranks = 0;   // of MPI_COMM_WORLD
  uint32_t berths = 0;  // those on this node
  uint32_t stride = 0;  // from one berth to the next; the rest is the drop-in's own
};

struct BoardHello {
  // No HTTP/2 connection starts like this. The digit is the version of this file's layouts.
  static constexpr std::array<char, 8> kMagic = {'B', 'O', 'A', 'R', 'D', 'O', 'F', '1'};

  std::array<char, 8> magic = kMagic;
  uint64_t job = 0;
  BoardShape shape;
  uint32_t berth = 0;
  std::array<char, 64> program{};
  // Rank 0 of a job that spans nodes sets this once, and gets a SealedHome back.
  uint32_t wants_home = 0;
  SealedHome home;
};

// What a call is about, in ranks of MPI_COMM_WORLD.
struct Errand {
  static constexpr int32_t kNone = -1;
  static constexpr int32_t kAny = -2;
  static constexpr int32_t kUnknown = -3;

  int32_t to = kNone;
  int32_t from = kNone;
  int32_t tag = kNone;
};

// One rank's place.
struct Berth {
  alignas(64) Bell bell;
  alignas(64) uint32_t rank;
  // When its wait began, by the steady clock. Zero unless the fields below describe one.
  std::atomic<int64_t> since;
  Errand errand;
  std::array<char, 40> call;
};

// Ranks of MPI_COMM_WORLD, a bit for each.
class RankSet {
 public:
  RankSet() = default;
  explicit RankSet(std::span<std::atomic<uint64_t>> words) : words_(words) {}

  static uint64_t BitOf(uint32_t rank) { return uint64_t{1} << rank % 64; }

  bool Has(uint32_t rank) const {
    return (words_[rank / 64].load(std::memory_order_relaxed) & BitOf(rank)) != 0;
  }
  void Add(uint32_t rank) const { words_[rank / 64] |= BitOf(rank); }
  // True if it was there.
  bool Remove(uint32_t rank) const {
    return Has(rank) && (words_[rank / 64].fetch_and(~BitOf(rank)) & BitOf(rank)) != 0;
  }

  // Removes each rank whose bit is set in `mask(rank / 64)`, and calls `visit` with it.
  template <class Mask, class Visit>
  void RemoveEach(Mask mask, Visit visit) const {
    for (uint32_t at = 0; at < words_.size(); ++at) {
      if (words_[at].load(std::memory_order_relaxed) == 0 || (words_[at] & mask(at)) == 0) continue;
      for (uint64_t bits = words_[at].fetch_and(~mask(at)) & mask(at); bits != 0;
           bits &= bits - 1) {
        visit(64 * at + std::countr_zero(bits));
      }
    }
  }
  template <class Visit>
  void RemoveEach(Visit visit) const {
    RemoveEach([](uint32_t) { return ~uint64_t{0}; }, visit);
  }

 private:
  std::span<std::atomic<uint64_t>> words_;
};

struct Board {
  Board() = default;
  Board(void* memory, BoardShape given) : shape(given) {
    auto* words = static_cast<std::atomic<uint64_t>*>(memory);
    for (RankSet* set : {&asleep, &owed, &dozing, &owing, &rung}) {
      *set = RankSet({words, shape.words_per_set()});
      words += shape.words_per_set();
    }
    berths = reinterpret_cast<char*>(words);
  }

  Berth& operator[](uint32_t at) const {
    return *reinterpret_cast<Berth*>(berths + size_t{at} * shape.stride);
  }

  BoardShape shape;
  char* berths = nullptr;

  // The daemon adds to these, and the ranks take out.
  RankSet asleep;
  RankSet owed;  // a sleeper has an unfinished send to them, so they ring when they are in MPI
  // The other way round.
  RankSet dozing;
  RankSet owing;  // those that the dozing ranks have unfinished sends to
  RankSet rung;
};

}  // namespace lull
