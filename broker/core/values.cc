#include "core/values.h"

#include <xxhash.h>

#include <algorithm>

namespace lull {
namespace {

double Changed(double number, const v1::Change& change) {
  if (change.kind() == v1::Change::ADD) return number + change.operand();
  if (change.kind() == v1::Change::MIN) return std::min(number, change.operand());
  if (change.kind() == v1::Change::MAX) return std::max(number, change.operand());
  return change.operand();
}

bool AddsUp(const v1::Change& change) {
  return change.kind() == v1::Change::SET || change.kind() == v1::Change::ADD;
}

uint64_t DigestAfter(uint64_t digest, const v1::Change& change) {
  const double operand = change.operand();
  return XXH3_64bits_withSeed(&operand, sizeof operand, digest + change.kind());
}

// Counts one more set or add, and says whether an earlier launch made it already.
bool Repeats(v1::StoredValue& value, const v1::Change& change, SeatId rank) {
  auto& counts = *value.mutable_counts();
  const auto found = std::ranges::find(counts, rank, &v1::StoredValue::Count::seat);
  v1::StoredValue::Count& count = found != counts.end() ? *found : *counts.Add();
  count.set_seat(rank);
  count.set_made(count.made() + 1);
  count.set_made_digest(DigestAfter(count.made_digest(), change));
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
  if (rank && AddsUp(change) && Repeats(value, change, *rank)) return;
  value.set_number(fresh ? change.operand() : Changed(value.number(), change));
}

bool Values::Differs(const v1::Change& change, SeatId rank) const {
  const auto found = values_.find(change.name());
  return found != values_.end() && !found->second.stale() && AddsUp(change) &&
         std::ranges::any_of(found->second.counts(), [&](const v1::StoredValue::Count& count) {
           return count.seat() == rank && count.made() + 1 == count.known() &&
                  DigestAfter(count.made_digest(), change) != count.known_digest();
         });
}

std::optional<double> Values::Get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second.number());
}

void Values::BeginLaunch() {
  for (auto& [name, value] : values_) {
    value.set_stale(!value.by_tasks());
    for (v1::StoredValue::Count& count : *value.mutable_counts()) {
      if (count.made() > count.known()) {
        count.set_known(count.made());
        count.set_known_digest(count.made_digest());
      }
      count.set_made(0);
      count.set_made_digest(0);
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
