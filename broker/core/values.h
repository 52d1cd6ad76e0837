// A job's shared values.
//
// A program that is run again repeats its own changes, but not those of its finished tasks. So a
// value that only ranks have changed starts afresh with the first change of a new launch. One that
// tasks have changed too keeps its number, and ignores the sets and adds that it has seen before.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "core/rows.h"
#include "wire/ids.h"

namespace lull {

class Values {
 public:
  // `rank` is the seat that makes the change itself; none for a task or a guest.
  void Change(const v1::Change& change, std::optional<SeatId> rank);
  // True if the change is the last that an earlier launch made, and they were not the same ones.
  bool Differs(const v1::Change& change, SeatId rank) const;
  std::optional<double> Get(const std::string& name) const;

  void BeginLaunch();
  void Store(Rows& rows) const;
  void Restore(const v1::StoredValue& value) { values_[value.name()] = value; }

  uint64_t bytes() const { return values_.size() * 256; }

 private:
  absl::flat_hash_map<std::string, v1::StoredValue> values_;
};

}  // namespace lull
