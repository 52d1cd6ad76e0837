// Plays each script in scenarios/, or the one that SCENARIO names.
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "history.h"

namespace lull::sim {
namespace {

std::vector<std::filesystem::path> Scripts() {
  if (const char* chosen = std::getenv("SCENARIO")) return {chosen};
  std::vector<std::filesystem::path> scripts;
  for (const auto& entry : std::filesystem::directory_iterator(TESTS_DIR "/sim/scenarios")) {
    if (entry.path().extension() == ".txt") scripts.push_back(entry);
  }
  return scripts;
}

void Play(std::istream& script, const std::string& name) {
  World world;
  int number = 0;
  for (std::string line; std::getline(script, line);) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    std::pair<std::string, std::string> parts = absl::StrSplit(line, "=>");
    absl::StripAsciiWhitespace(&parts.second);
    try {
      const std::string answers = world.Play(parts.first);
      EXPECT_EQ(fnmatch(parts.second.c_str(), answers.c_str(), 0), 0)
          << name << ":" << number << ": " << line << "\n  gave: " << answers;
    } catch (const std::logic_error& error) {
      FAIL() << name << ":" << number << ": " << line << "\n  " << error.what();
    }
  }
  EXPECT_GT(number, 0);
}

class Scenario : public testing::TestWithParam<std::filesystem::path> {};

TEST_P(Scenario, PlaysAsWritten) {
  std::ifstream script(GetParam());
  Play(script, GetParam());
}

INSTANTIATE_TEST_SUITE_P(All, Scenario, testing::ValuesIn(Scripts()),
                         [](const auto& script) { return script.param.stem().string(); });

TEST(History, IsTheSameEachTimeAndPlaysAsAScript) {
  for (uint64_t seed = 1; seed <= 100; ++seed) {
    History first(seed);
    History second(seed);
    first.Run();
    second.Run();
    ASSERT_EQ(first.Script(), second.Script()) << "seed " << seed;
    std::istringstream script(first.Script());
    Play(script, fmt::format("seed {}", seed));
  }
}

}  // namespace
}  // namespace lull::sim
