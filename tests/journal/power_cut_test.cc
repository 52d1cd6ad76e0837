// Stops a named job's journal at every step of its writing, and looks at what is left.
#include <gtest/gtest.h>

#include "fragile_disk.h"
#include "journal/journal_file.h"

namespace lull {
namespace {

using Contents = std::array<std::vector<std::string>, 3>;
constexpr int kCommits = 9;
constexpr char kPath[] = "/fragile/job.db";

JournalFile::Commit CommitNumber(int number) {
  JournalFile::Commit commit{.replaces_log = number % 4 == 0, .clears_retries = number == 4};
  for (size_t part = 0; part <= number % commit.rows.size(); ++part) {
    commit.rows[part].AppendRow(
        std::string(1 + number * number * 700, static_cast<char>('a' + number)));
  }
  return commit;
}

Contents After(int commits) {
  Contents contents;
  for (int number = 0; number < commits; ++number) {
    const JournalFile::Commit commit = CommitNumber(number);
    if (commit.replaces_log) contents[JournalFile::kLog].clear();
    if (commit.clears_retries) contents[JournalFile::kRetries].clear();
    for (size_t part = 0; part < contents.size(); ++part) {
      std::ranges::copy(commit.rows[part].rows(), std::back_inserter(contents[part]));
    }
  }
  return contents;
}

Contents ReadBack() {
  Contents contents;
  JournalFile file(kPath, /*durable=*/true);
  EXPECT_FALSE(file.damage()) << file.damage()->fault.what();
  for (const auto part : {JournalFile::kLog, JournalFile::kKept, JournalFile::kRetries}) {
    file.Read(
        part, [&](std::string_view row) { return contents[part].emplace_back(row), true; }, 0);
  }
  return contents;
}

// Returns how many commits were confirmed. The file is closed and opened again now and then.
int WriteUntilFailure(bool durable, std::string& message) {
  int confirmed = 0;
  try {
    while (confirmed < kCommits) {
      JournalFile file(kPath, durable);
      do {
        file.Write(CommitNumber(confirmed));
      } while (++confirmed % 3 != 0);
      if (confirmed % 2 == 1) file.Close();
    }
  } catch (const Fault& fault) {
    EXPECT_EQ(fault.code(), v1::CODE_STORAGE);
    message = fault.what();
  }
  return confirmed;
}

TEST(PowerCut, LosesNothingConfirmedAndNoCommitByHalves) {
  std::mt19937 luck(1);
  int steps = 0;
  for (bool cut = true; cut; ++steps) {
    for (std::mt19937* saved : {static_cast<std::mt19937*>(nullptr), &luck, &luck}) {
      FragileDisk disk;
      disk.FailAfter(steps, SQLITE_IOERR);
      std::string message;
      const int confirmed = WriteUntilFailure(/*durable=*/true, message);
      cut = disk.has_failed();
      disk.CutPower(saved);
      const Contents found = ReadBack();
      ASSERT_TRUE(found == After(confirmed) || found == After(confirmed + 1))
          << "at step " << steps;
    }
  }
  EXPECT_GT(steps, 100);
}

TEST(PowerCut, DoesLoseWhatWasNeverSynced) {
  FragileDisk disk;
  std::string message;
  ASSERT_EQ(WriteUntilFailure(/*durable=*/false, message), kCommits);
  disk.CutPower(nullptr);
  EXPECT_EQ(ReadBack(), After(0));
}

TEST(FullDisk, SaysSoAndKeepsWhatWasConfirmed) {
  int full = 0;
  for (int steps = 0; steps < 100; ++steps) {
    FragileDisk disk;
    disk.FailAfter(steps, SQLITE_FULL);
    std::string message;
    const int confirmed = WriteUntilFailure(/*durable=*/true, message);
    full += message.find("disk is full") != std::string::npos ? 1 : 0;  // or else a sync failed
    disk.CutPower(nullptr);
    const Contents found = ReadBack();
    ASSERT_TRUE(found == After(confirmed) || found == After(confirmed + 1)) << "at step " << steps;
  }
  EXPECT_GT(full, 50);
}

}  // namespace
}  // namespace lull
