#include "wire/name_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace lull {
namespace {

TEST(NameMap, ActsAsAPlainMap) {
  const std::vector<std::string> starts = {"", "r", "r0", "r7-", "99999999999999999"};
  std::mt19937 dice(1);
  NameMap map;
  std::map<std::string, std::string> plain;
  for (int step = 0; step < 20'000; ++step) {
    const std::string name = starts[dice() % starts.size()] +
                             (dice() % 20 == 0 ? "" : std::to_string(dice() % 120)) +
                             (dice() % 4 == 0 ? ".x" : "");
    const auto known = plain.extract(name);
    ASSERT_EQ(map.Take(name), known ? std::optional(known.mapped()) : std::nullopt) << name;
    if (dice() % 5 != 0) map.Add(name, plain[name] = dice() % 10 == 0 ? "rare" : "usual");
  }
  for (const auto& [name, value] : plain) ASSERT_EQ(map.Take(name), value);
  EXPECT_EQ(map.bytes(), 0);
}

TEST(NameMap, NumberedNamesShareAnEntry) {
  NameMap map;
  for (int round = 0; round < 100'000; ++round) map.Add("round-" + std::to_string(round ^ 1), "x");
  EXPECT_LT(map.bytes(), 1000);
}

}  // namespace
}  // namespace lull
