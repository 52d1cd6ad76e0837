// What the programs of one history compute, and so what an uninterrupted run would give.
//
// In each round the master fills a queue with the roots of small trees. A task is a path such as
// "r0t2aa"; its result is that in capitals, and it adds 1 to the value "total".
#pragma once

#include <random>
#include <string>
#include <vector>

namespace lull::sim {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int Below(size_t bound) { return static_cast<int>(engine_() % bound); }
  bool OneIn(int count) { return Below(count) == 0; }
  template <class Items>
  auto& Pick(Items& items) {
    return items[Below(items.size())];
  }

 private:
  std::mt19937_64 engine_;
};

struct Workload {
  struct Round {
    std::string queue;
    std::vector<std::string> roots;
    std::string answer;  // the root whose worker stops the queue, if there is one
  };

  explicit Workload(Dice& dice);

  std::vector<std::string> ChildrenOf(const std::string& task) const;
  bool Fails(const std::string& task) const { return has_failures && task.ends_with("t1"); }

  bool named;
  bool master_works;  // as in the README, where it takes before it collects
  bool has_failures;
  bool has_calls;
  int attempts;
  size_t depth;
  std::vector<Round> rounds;
};

}  // namespace lull::sim
