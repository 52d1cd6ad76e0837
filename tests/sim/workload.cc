#include "workload.h"

#include <fmt/format.h>

namespace lull::sim {

Workload::Workload(Dice& dice)
    : named(!dice.OneIn(3)),
      master_works(dice.OneIn(3)),
      has_failures(dice.OneIn(4)),
      has_calls(dice.OneIn(3)),
      attempts(1 + dice.Below(3)),
      depth(dice.Below(3)),
      rounds(dice.OneIn(4) ? 4 : 1 + dice.Below(2)) {
  for (size_t number = 0; number < rounds.size(); ++number) {
    Round& round = rounds[number];
    round.queue = fmt::format("q{}", number);
    for (int index = 0, count = 1 + dice.Below(8 / rounds.size()); index < count; ++index) {
      round.roots.push_back(fmt::format("r{}t{}", number, index));
    }
    if (const std::string& root = dice.Pick(round.roots); dice.OneIn(4) && !Fails(root)) {
      round.answer = root;
    }
  }
}

std::vector<std::string> Workload::ChildrenOf(const std::string& task) const {
  const size_t level = task.size() - std::string_view("r0t0").size();
  if (level >= depth || task[3] % 3 != 0) return {};
  return level == 0 ? std::vector{task + 'a', task + 'b'} : std::vector{task + 'a'};
}

}  // namespace lull::sim
