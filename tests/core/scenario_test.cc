// Runs each script in scenarios/.
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "stage.h"

namespace lull {
namespace {

std::vector<std::filesystem::path> Scripts() {
  std::vector<std::filesystem::path> scripts;
  for (const auto& entry : std::filesystem::directory_iterator(TESTS_DIR "/core/scenarios")) {
    if (entry.path().extension() == ".txt") scripts.push_back(entry);
  }
  return scripts;
}

class Scenario : public testing::TestWithParam<std::filesystem::path> {};

TEST_P(Scenario, PlaysAsWritten) {
  std::ifstream script(GetParam());
  Stage stage;
  int number = 0;
  for (std::string line; std::getline(script, line);) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    std::pair<std::string, std::string> parts = absl::StrSplit(line, "=>");
    absl::StripAsciiWhitespace(&parts.second);
    const std::string replies = stage.Play(parts.first);
    EXPECT_EQ(fnmatch(parts.second.c_str(), replies.c_str(), 0), 0)
        << GetParam().string() << ":" << number << ": " << line << "\n  gave: " << replies;
  }
  EXPECT_GT(number, 0);
}

INSTANTIATE_TEST_SUITE_P(All, Scenario, testing::ValuesIn(Scripts()),
                         [](const auto& script) { return script.param.stem().string(); });

}  // namespace
}  // namespace lull
