#include "wire/name_map.h"

#include <absl/strings/ascii.h>

namespace lull {
namespace {

constexpr int kMostDigits = 18;  // so that the number fits

NameMap::Run RunOf(std::string_view name) {
  NameMap::Run run{.pattern = std::string(name)};
  auto digit = std::find_if(run.pattern.rbegin(), run.pattern.rend(), absl::ascii_isdigit);
  uint64_t weight = 1;
  for (int count = 0;
       count < kMostDigits && digit != run.pattern.rend() && absl::ascii_isdigit(*digit); ++count) {
    run.first += weight * (std::exchange(*digit++, '\1') - '0');
    weight *= 10;
  }
  run.last = run.first;
  return run;
}

uint64_t BytesOf(const NameMap::Run& run) {
  return sizeof run + run.pattern.size() + run.value.size();
}

}  // namespace

void NameMap::Add(std::string_view name, std::string value) {
  Run run = RunOf(name);
  run.value = std::move(value);
  Add(std::move(run));
}

void NameMap::Add(Run run) {
  for (const uint64_t neighbour : {run.first - 1, run.last + 1}) {
    const auto entry = Find(run.pattern, neighbour);
    if (entry == runs_.end() || entry->second.value != run.value) continue;
    const Run joined = Extract(entry);
    run.first = std::min(run.first, joined.first);
    run.last = std::max(run.last, joined.last);
  }
  Insert(std::move(run));
}

std::optional<std::string> NameMap::Take(std::string_view name) {
  if (runs_.empty()) return std::nullopt;
  const Run wanted = RunOf(name);
  const auto entry = Find(wanted.pattern, wanted.first);
  if (entry == runs_.end()) return std::nullopt;
  const Run run = Extract(entry);
  if (run.first < wanted.first) Insert({run.pattern, run.first, wanted.first - 1, run.value});
  if (run.last > wanted.last) Insert({run.pattern, wanted.last + 1, run.last, run.value});
  return run.value;
}

void NameMap::ForEach(const std::function<void(const Run&)>& visit) const {
  for (const auto& [start, rest] : runs_) visit({start.first, start.second, rest.last, rest.value});
}

NameMap::Runs::iterator NameMap::Find(const std::string& pattern, uint64_t number) {
  auto entry = runs_.upper_bound({pattern, number});
  if (entry == runs_.begin()) return runs_.end();
  --entry;
  return entry->first.first == pattern && entry->second.last >= number ? entry : runs_.end();
}

void NameMap::Insert(Run run) {
  bytes_ += BytesOf(run);
  runs_[{std::move(run.pattern), run.first}] = {run.last, std::move(run.value)};
}

NameMap::Run NameMap::Extract(Runs::iterator entry) {
  Run run{entry->first.first, entry->first.second, entry->second.last,
          std::move(entry->second.value)};
  runs_.erase(entry);
  bytes_ -= BytesOf(run);
  return run;
}

}  // namespace lull
