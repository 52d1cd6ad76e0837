// A map from printable names to short strings, for the queues of a program that uses a new one in
// each round. Names that differ only by consecutive numbers, and have the same value, share one
// entry: "round-1000" to "round-9999" cost no more than one name.
#pragma once

#include <absl/container/btree_map.h>

#include <functional>
#include <optional>
#include <string>

namespace lull {

class NameMap {
 public:
  struct Run {
    std::string pattern;  // a name, with the byte 1 for each digit of its last number
    uint64_t first = 0;
    uint64_t last = 0;
    std::string value;
  };

  // None of the names may be in the map already.
  void Add(std::string_view name, std::string value);
  void Add(Run run);

  // Removes the name, and returns its value.
  std::optional<std::string> Take(std::string_view name);

  void ForEach(const std::function<void(const Run&)>& visit) const;
  uint64_t bytes() const { return bytes_; }

 private:
  struct Rest {
    uint64_t last;
    std::string value;
  };
  using Runs = absl::btree_map<std::pair<std::string, uint64_t>, Rest>;  // by pattern and first

  Runs::iterator Find(const std::string& pattern, uint64_t number);
  void Insert(Run run);
  Run Extract(Runs::iterator entry);

  Runs runs_;
  uint64_t bytes_ = 0;
};

}  // namespace lull
