// The daemon's view of a board; wire/board.h describes it. Nothing in it is trusted.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "lull/v1/trunk.pb.h"
#include "wire/board.h"
#include "wire/fd.h"

namespace lull {

class MappedBoard {
 public:
  // Throws a Fault unless the file has this shape and is safe to map.
  MappedBoard(const Fd& file, BoardShape shape);
  MappedBoard(const MappedBoard&) = delete;
  MappedBoard& operator=(const MappedBoard&) = delete;
  ~MappedBoard();

  const BoardShape& shape() const { return board_.shape; }
  bool Has(uint32_t rank) const { return berth_of_.contains(rank); }
  v1::Bells Introduction() const;

  // What the ranks have left for other nodes.
  v1::Bells TakeNews();
  void Apply(const v1::Bells& news);
  // Has every rank look for itself again, since no ring from another node can be relied on.
  void Reset();

  v1::MemberStatus Describe(uint32_t berth) const;

 private:
  void* memory_;
  Board board_;
  absl::flat_hash_map<uint32_t, uint32_t> berth_of_;  // by rank
};

}  // namespace lull
