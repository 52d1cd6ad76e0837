// Spoils the files of a journal at many places. Whatever is lost, it must never read as a whole
// one.
#include <gtest/gtest.h>

#include <fstream>
#include <random>

#include "journal/journal_file.h"

namespace lull {
namespace {

namespace fs = std::filesystem;

constexpr int kCommits = 12;

std::string RowNumber(int number) {
  return std::string(3000 * number + 1, static_cast<char>('a' + number));
}

class Spoiled : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "lull-test-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    fs::create_directory(folder_ / "whole");
    JournalFile file(folder_ / "job.db", /*durable=*/true);
    for (int number = 0; number < kCommits; ++number) {
      JournalFile::Commit commit;
      for (const auto part : {JournalFile::kLog, JournalFile::kKept}) {
        commit.rows[part].AppendRow(RowNumber(number));
      }
      file.Write(commit);
    }
    if (GetParam()) return file.Close();
    KeepCopy();  // as a kill would leave it
  }
  void TearDown() override { fs::remove_all(folder_); }

  void KeepCopy() const { fs::copy(folder_, folder_ / "whole"); }

  // False if the journal says that it is damaged.
  static bool ReadsWhole(const fs::path& path) try {
    JournalFile file(path, /*durable=*/true);
    if (file.damage()) return false;
    for (const auto part : {JournalFile::kLog, JournalFile::kKept}) {
      int count = 0;
      const auto check = [&](std::string_view row) { return row == RowNumber(count++); };
      file.Read(part, check, 0);
      EXPECT_EQ(count, kCommits);
    }
    return true;
  } catch (const Fault& fault) {
    EXPECT_EQ(fault.code(), v1::CODE_STORAGE);
    return false;
  }

  fs::path folder_;
};

TEST_P(Spoiled, JournalIsWholeOrSaysSo) {
  if (GetParam()) KeepCopy();
  const std::vector<fs::path> files(fs::directory_iterator(folder_ / "whole"), {});
  ASSERT_EQ(files.size(), GetParam() ? 1 : 3);
  std::mt19937 dice(1);
  int noticed = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const fs::path copy = folder_ / "copy";
    fs::remove_all(copy);
    fs::copy(folder_ / "whole", copy);
    const fs::path victim = copy / files[trial % files.size()].filename();
    // Half of the flips hit the first bytes of a page, where its structure lies.
    uint64_t at = dice() % fs::file_size(victim);
    if (trial % 2 == 0) at = std::min(at, at / 16384 * 16384 + dice() % 128);
    SCOPED_TRACE(testing::Message() << victim << " at " << at);
    if (trial % 5 == 0) {
      fs::resize_file(victim, at);
    } else {
      std::fstream file(victim, std::ios::in | std::ios::out | std::ios::binary);
      const int byte = file.seekg(at).get();
      file.seekp(at).put(static_cast<char>(byte ^ 1 << dice() % 8));
    }
    noticed += ReadsWhole(copy / "job.db") ? 0 : 1;
  }
  EXPECT_GT(noticed, 100);
  EXPECT_TRUE(ReadsWhole(folder_ / "whole/job.db"));
}

INSTANTIATE_TEST_SUITE_P(KilledOrClosed, Spoiled, testing::Bool());

}  // namespace
}  // namespace lull
