#include "core/values.h"

#include <algorithm>

namespace lull {
namespace {

double Changed(double number, const v1::Change& change) {
  if (change.kind() == v1::Change::ADD) return number + change.operand();
  if (change.kind() == v1::Change::MIN) return std::min(number, change.operand());
  if (change.kind() == v1::Change::MAX) return std::max(number, change.operand());
  return change.operand();
}

// Counts one more set or add, and says whether an earlier launch made it already.
bool Repeats(v1::StoredValue& value, SeatId rank) {
  auto& counts = *value.mutable_counts();
  const auto found = std::ranges::find(counts, rank, &v1::StoredValue::Count::seat);
  v1::StoredValue::Count& count = found != counts.end() ? *found : *counts.Add();
  count.set_seat(rank);
  count.set_made(count.made() + 1);
  return count.made() <= count.known();
}

}  // namespace

void Values::Change(const v1::Change& change, std::optional<SeatId> rank) {
  auto [entry, fresh] = values_.try_emplace(change.name());
  v1::StoredValue& value = entry->second;
  if (fresh || (value.stale() && rank)) {
    value.Clear();
    value.set_name(change.name());
    fresh = true;
  }
  value.set_stale(false);
  if (!rank) value.set_by_tasks(true);
  const bool adds_up = change.kind() == v1::Change::SET || change.kind() == v1::Change::ADD;
  if (rank && adds_up && Repeats(value, *rank)) return;
  value.set_number(fresh ? change.operand() : Changed(value.number(), change));
}

std::optional<double> Values::Get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second.number());
}

void Values::BeginLaunch() {
  for (auto& [name, value] : values_) {
    value.set_stale(!value.by_tasks());
    for (v1::StoredValue::Count& count : *value.mutable_counts()) {
      count.set_known(std::max(count.known(), count.made()));
      count.set_made(0);
    }
  }
}

void Values::Store(Rows& rows) const {
  v1::Record record;
  for (const auto& [name, value] : values_) {
    *record.mutable_stored_value() = value;
    rows.Append(record);
  }
}

}  // namespace lull
