// One job's journal: an SQLite database that this process alone has open. docs/journal-format.md
// describes it. Every call blocks, and throws a Fault on failure; after one, only close the file.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "core/rows.h"
#include "wire/fault.h"

struct sqlite3;
struct sqlite3_stmt;

namespace lull {

// The file's content is of no use: it is damaged, or from a later version of Lull.
class Unreadable : public Fault {
  using Fault::Fault;
};

class JournalFile {
 public:
  static constexpr int kFormatVersion = 1;

  enum Part { kLog, kKept, kRetries, kTimeline };

  // Stored whole, or not at all.
  struct Commit {
    bool replaces_log = false;
    bool clears_retries = false;
    std::array<Rows, 4> rows;  // by Part
  };

  // Creates the file if need be. If `durable`, a commit survives a power cut, and otherwise only
  // this process's death. Opening and reading change nothing in an existing file.
  JournalFile(std::filesystem::path path, bool durable);
  ~JournalFile();

  // Calls `visit` with each row, oldest first, until it returns false. It skips the first
  // `skipped`.
  void Read(Part part, const std::function<bool(std::string_view)>& visit, int64_t skipped = 0);
  void Write(const Commit& commit);

  // Deletes the file while it is still locked. Only closing may follow.
  void Discard();

  uint64_t bytes() const;

  // These work on a file that is not open, and on SQLite's files beside it.
  static uint64_t BytesOf(const std::filesystem::path& path);
  static void Delete(const std::filesystem::path& path);
  static std::filesystem::path SetAside(const std::filesystem::path& path);

  [[noreturn]] void RefuseAsDamaged(std::string_view why) const;

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  int Check(int code) const;
  Statement Prepare(const std::string& sql) const;
  int64_t Execute(const std::string& sql) const;
  void Run(const Statement& statement) const;
  void PrepareToWrite();

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  bool is_new_ = false;
  std::vector<Statement> statements_;  // an insert for each Part, then begin and commit
};

}  // namespace lull
