// A journal as an SQLite database that this process alone has open. docs/journal-format.md
// describes it.
#pragma once

#include <filesystem>
#include <memory>

#include "journal/extent_file.h"
#include "journal/journal_store.h"

struct sqlite3;
struct sqlite3_stmt;

namespace lull {

// The file is from a later version of Lull.
class TooNew : public Fault {
  using Fault::Fault;
};

class JournalFile final : public JournalStore {
 public:
  static constexpr int kFormatVersion = 2;

  // Creates the file if need be. If `durable`, a commit survives a power cut, and otherwise only
  // this process's death. Opening and reading change nothing in an existing file.
  JournalFile(std::filesystem::path path, bool durable);
  ~JournalFile() override;

  const std::optional<Damage>& damage() const override { return damage_; }
  uint64_t rows(Part part) const override { return extent_.rows(part); }
  uint64_t bytes() const override { return BytesOf(path_); }
  void Read(Part part, const std::function<bool(std::string_view)>& visit,
            uint64_t skipped) override;
  void Write(const Commit& commit) override;
  void Close() override;
  // Deletes the file while it is still locked.
  void Discard() override;

  // These work on a file that is not open, and on the files beside it.
  static bool Exists(const std::filesystem::path& path);
  static uint64_t BytesOf(const std::filesystem::path& path);
  static void Delete(const std::filesystem::path& path);
  static std::filesystem::path SetAside(const std::filesystem::path& path);
  // Empty unless a journal of that path has been set aside.
  static std::filesystem::path FirstSetAside(const std::filesystem::path& path);

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void Open();
  void Measure();
  void FindLoss();
  Unreadable Damaged(std::string_view why) const;
  int Check(int code) const;
  Statement Prepare(const std::string& sql) const;
  int64_t Execute(const std::string& sql) const;
  void Run(const Statement& statement) const;
  void PrepareToWrite();
  void Insert(Part part, std::string_view row, std::string_view extent);

  const std::filesystem::path path_;
  const bool durable_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  ExtentFile extent_file_;
  int64_t format_ = 0;  // zero until the first commit
  v1::Extent extent_;
  std::optional<Damage> damage_;
  std::vector<Statement> statements_;  // an insert for each Part, then begin and commit
};

}  // namespace lull
