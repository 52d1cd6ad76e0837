#include "journal/journal_file.h"

#include <sqlite3.h>
#include <unistd.h>
#include <xxhash.h>

#include "wire/text.h"

namespace lull {
namespace {

namespace fs = std::filesystem;

constexpr int kApplicationId = 0x4c756c6c;  // "Lull"
constexpr std::array kTables = {"log", "kept", "retries", "timeline"};
constexpr int64_t kSparePages = 1024;
constexpr size_t kBegin = kTables.size();
constexpr size_t kCommit = kBegin + 1;

// The database comes first: without it the others mean nothing.
constexpr std::array kSuffixes = {"", "-wal", "-journal"};

int64_t Checksum(std::string_view row) {
  return static_cast<int64_t>(XXH3_64bits(row.data(), row.size()));
}

}  // namespace

JournalFile::JournalFile(fs::path path, bool durable)
    : path_(std::move(path)), database_(nullptr, sqlite3_close) {
  sqlite3* database = nullptr;
  const int code =
      sqlite3_open_v2(path_.c_str(), &database,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  Check(code);
  // Until we write, closing must leave the file as we found it.
  sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  // Before WAL, so that SQLite needs no shared memory, which network file systems lack.
  Execute("PRAGMA locking_mode = EXCLUSIVE");
  Execute(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");

  // A write-ahead log saves syncs by writing everything twice, which is no gain without syncs.
  if (!durable) Execute("PRAGMA journal_mode = PERSIST");

  const int64_t version = Execute("PRAGMA user_version");
  is_new_ = version == 0 && Execute("SELECT count(*) FROM sqlite_schema") == 0;
  if (is_new_) {
    Execute("PRAGMA page_size = 16384");
    if (durable) Execute("PRAGMA journal_mode = WAL");
    Execute("PRAGMA user_version");  // takes the lock
  } else if (Execute("PRAGMA application_id") != kApplicationId) {
    RefuseAsDamaged("it is not one of Lull's");
  } else if (version > kFormatVersion) {
    throw Unreadable(v1::CODE_STORAGE, "journal {} has format {}, and this lulld reads up to {}",
                     Printable(path_.string()), version, kFormatVersion);
  }
}

JournalFile::~JournalFile() { statements_.clear(); }

void JournalFile::RefuseAsDamaged(std::string_view why) const {
  throw Unreadable(v1::CODE_STORAGE, "journal {} is damaged: {}", Printable(path_.string()), why);
}

int JournalFile::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
  const std::string cause = Printable(sqlite3_errmsg(database_.get()));
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) {
    RefuseAsDamaged(cause);
  }
  if (code == SQLITE_BUSY) {
    throw Fault(v1::CODE_BUSY, "another broker, perhaps on another node, is using journal {}",
                Printable(path_.string()));
  }
  const int error = sqlite3_system_errno(database_.get());
  // What is in the file after a failed write or sync is unknown, so it is not tried again.
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  throw Fault(v1::CODE_STORAGE,
              "cannot use journal {}: {}{}; a named job resumes from what was confirmed",
              Printable(path_.string()), cause,
              error != 0 && code != SQLITE_FULL ? " (" + SystemMessage(error) + ")" : "");
}

JournalFile::Statement JournalFile::Prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  Check(sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr));
  return {statement, sqlite3_finalize};
}

// Returns the first number that the statement gives.
int64_t JournalFile::Execute(const std::string& sql) const {
  const Statement statement = Prepare(sql);
  if (Check(sqlite3_step(statement.get())) != SQLITE_ROW) return 0;
  const int64_t number = sqlite3_column_int64(statement.get(), 0);
  Check(sqlite3_reset(statement.get()));
  return number;
}

void JournalFile::Run(const Statement& statement) const {
  Check(sqlite3_step(statement.get()));
  sqlite3_reset(statement.get());
}

void JournalFile::Read(Part part, const std::function<bool(std::string_view)>& visit,
                       int64_t skipped) {
  if (is_new_) return;
  const Statement rows = Prepare(
      fmt::format("SELECT number, checksum, records FROM {} WHERE number > {} ORDER BY number",
                  kTables[part], skipped));
  for (int64_t number = skipped + 1; Check(sqlite3_step(rows.get())) == SQLITE_ROW; ++number) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(rows.get(), 2));
    const std::string_view row(bytes, sqlite3_column_bytes(rows.get(), 2));
    if (sqlite3_column_int64(rows.get(), 0) != number ||
        sqlite3_column_int64(rows.get(), 1) != Checksum(row)) {
      RefuseAsDamaged(
          fmt::format("row {} of its table \"{}\" is missing or altered", number, kTables[part]));
    }
    if (!visit(row)) return;
  }
}

void JournalFile::PrepareToWrite() {
  Execute("PRAGMA secure_delete = OFF");
  Execute("PRAGMA temp_store = MEMORY");
  Execute("PRAGMA journal_size_limit = 33554432");
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  Execute("BEGIN");
  if (std::exchange(is_new_, false)) {
    Execute(fmt::format("PRAGMA application_id = {}", kApplicationId));
    Execute(fmt::format("PRAGMA user_version = {}", kFormatVersion));
    for (const char* table : kTables) {
      Execute(fmt::format(
          "CREATE TABLE {} (number INTEGER PRIMARY KEY, checksum INTEGER, records BLOB)", table));
    }
  }
  for (const char* table : kTables) {
    statements_.push_back(
        Prepare(fmt::format("INSERT INTO {} (checksum, records) VALUES (?, ?)", table)));
  }
  statements_.push_back(Prepare("BEGIN"));
  statements_.push_back(Prepare("COMMIT"));
}

void JournalFile::Write(const Commit& commit) {
  statements_.empty() ? PrepareToWrite() : Run(statements_[kBegin]);
  if (commit.replaces_log) Execute("DELETE FROM log");
  if (commit.clears_retries) Execute("DELETE FROM retries");
  for (size_t part = 0; part < kTables.size(); ++part) {
    sqlite3_stmt* insert = statements_[part].get();
    for (const std::string& row : commit.rows[part].rows()) {
      sqlite3_bind_int64(insert, 1, Checksum(row));
      Check(sqlite3_bind_blob64(insert, 2, row.data(), row.size(), SQLITE_STATIC));
      Run(statements_[part]);
    }
  }
  Run(statements_[kCommit]);
  // The log will soon grow into some free pages again, and that is cheaper than new ones.
  if (commit.replaces_log &&
      Execute("PRAGMA freelist_count") > kSparePages + Execute("PRAGMA page_count") * 3 / 4) {
    Execute("VACUUM");
  }
}

void JournalFile::Discard() {
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  Delete(path_);
}

uint64_t JournalFile::bytes() const { return BytesOf(path_); }

uint64_t JournalFile::BytesOf(const fs::path& path) {
  uint64_t bytes = 0;
  for (const char* suffix : kSuffixes) {
    std::error_code missing;
    if (const uint64_t size = fs::file_size(path.string() + suffix, missing); !missing) {
      bytes += size;
    }
  }
  return bytes;
}

void JournalFile::Delete(const fs::path& path) {
  for (const char* suffix : kSuffixes) unlink((path.string() + suffix).c_str());
}

fs::path JournalFile::SetAside(const fs::path& path) {
  fs::path aside;
  for (int number = 1; aside.empty() || fs::exists(aside); ++number) {
    aside = fmt::format("{}.set-aside-{}", path.string(), number);
  }
  for (const char* suffix : kSuffixes) {
    if (fs::exists(path.string() + suffix)) {
      fs::rename(path.string() + suffix, aside.string() + suffix);
    }
  }
  return aside;
}

}  // namespace lull
