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
constexpr int kExtentColumn = 3;  // of the log
constexpr int64_t kSparePages = 1024;
constexpr size_t kBegin = kTables.size();
constexpr size_t kCommit = kBegin + 1;

// In the order of deleting, which must never leave what looks like a whole journal of less.
constexpr std::array<const char*, 4> kSuffixes = {"", "-wal", "-journal", ExtentFile::kSuffix};

int64_t Checksum(std::string_view row) {
  return static_cast<int64_t>(XXH3_64bits(row.data(), row.size()));
}

std::string_view BytesAt(sqlite3_stmt* statement, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, column))};
}

fs::path AsidePath(const fs::path& path, int number) {
  return fmt::format("{}.set-aside-{}", path.string(), number);
}

}  // namespace

JournalFile::JournalFile(fs::path path, bool durable)
    : path_(std::move(path)),
      durable_(durable),
      database_(nullptr, sqlite3_close),
      extent_file_(path_) {
  extent_.mutable_rows()->Resize(kParts, 0);
  try {
    Open();
    Measure();
    FindLoss();
  } catch (const Unreadable& fault) {
    damage_ = {fault};
    if (database_ == nullptr) return;
    // This has SQLite read on in a file that is shorter than its header says.
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
    if (const auto promised = extent_file_.Read()) extent_ = *promised;
  }
}

JournalFile::~JournalFile() { statements_.clear(); }

void JournalFile::Open() {
  // A new journal has its extent file first, so that it differs from one that was cut to nothing.
  // SQLite must not see the latter, since it would delete the write-ahead log.
  if (!HasContent(path_)) {
    if (!Exists(path_)) extent_file_.Write(extent_, durable_);
    if (const auto promised = extent_file_.Read(); !promised || promised->commits() > 0) {
      throw Damaged("it is empty or missing");
    }
  }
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
  Execute(durable_ ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");

  // A write-ahead log saves syncs by writing everything twice, which is no gain without syncs.
  if (!durable_) Execute("PRAGMA journal_mode = PERSIST");

  format_ = Execute("PRAGMA user_version");
  if (format_ == 0 && Execute("SELECT count(*) FROM sqlite_schema") == 0) {
    if (!extent_file_.exists()) throw Damaged("it has no tables");
    Execute("PRAGMA page_size = 16384");
    if (durable_) Execute("PRAGMA journal_mode = WAL");
    Execute("PRAGMA user_version");  // takes the lock
  } else if (format_ <= 0 || Execute("PRAGMA application_id") != kApplicationId) {
    throw Damaged("it is not one of Lull's");
  } else if (format_ > kFormatVersion) {
    throw TooNew(
        v1::CODE_STORAGE,
        "journal {} has format {}, and lulld {} reads up to {}; use a newer Lull, or `lull "
        "remove` the job",
        Printable(path_.string()), format_, LULL_VERSION, kFormatVersion);
  }
}

// Sets extent_ to what the file holds, which must be the state after some commit.
void JournalFile::Measure() {
  if (format_ == 0) return;
  for (int part = 0; part < kParts; ++part) {
    // A number that damage has made huge must not keep a reader going for ever.
    extent_.set_rows(
        part, std::min<uint64_t>(Execute(fmt::format("SELECT max(number) FROM {}", kTables[part])),
                                 Execute("PRAGMA page_count") * Execute("PRAGMA page_size")));
  }
  const Statement columns = Prepare("SELECT * FROM log ORDER BY number DESC LIMIT 1");
  if (format_ == 1 && sqlite3_column_count(columns.get()) <= kExtentColumn) return;
  const auto recorded = Check(sqlite3_step(columns.get())) == SQLITE_ROW && format_ > 1
                            ? Unsealed(BytesAt(columns.get(), kExtentColumn))
                            : std::nullopt;
  if (!recorded) throw Damaged("the end of its table \"log\" is missing or altered");
  const v1::Extent found = std::exchange(extent_, *recorded);
  for (int part = 0; part < kParts; ++part) {
    if (found.rows(part) == extent_.rows(part)) continue;
    throw Damaged(fmt::format("its table \"{}\" has {} in place of {}", kTables[part],
                              Counted(found.rows(part), "row"), extent_.rows(part)));
  }
}

void JournalFile::FindLoss() {
  const std::optional<v1::Extent> promised = extent_file_.Read();
  if (promised && promised->commits() > extent_.commits()) {
    damage_ = {Damaged(fmt::format("it has lost the last {} of its {}",
                                   promised->commits() - extent_.commits(),
                                   Counted(promised->commits(), "commit"))),
               /*resumable=*/true};
  } else if (!promised && extent_.commits() > 0 && !extent_.closed()) {
    damage_ = {Damaged("it was not closed, and its -extent file is missing or altered, so it may "
                       "have lost its last commits"),
               /*resumable=*/true};
  }
}

Unreadable JournalFile::Damaged(std::string_view why) const {
  return {v1::CODE_STORAGE, "journal {} is damaged: {}", Printable(path_.string()), why};
}

int JournalFile::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
  const std::string cause = Printable(sqlite3_errmsg(database_.get()));
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) {
    throw Damaged(cause);
  }
  if (code == SQLITE_NOMEM) throw std::bad_alloc();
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
                       uint64_t skipped) {
  if (database_ == nullptr || (format_ == 0 && !damage_)) return;
  const Statement found = Prepare(
      fmt::format("SELECT number, checksum, records FROM {} WHERE number > {} ORDER BY number",
                  kTables[part], skipped));
  for (uint64_t number = skipped + 1;; ++number) {
    const bool any = Check(sqlite3_step(found.get())) == SQLITE_ROW;
    if (!any && number > rows(part)) return;
    const std::string_view row = any ? BytesAt(found.get(), 2) : "";
    if (!any || sqlite3_column_int64(found.get(), 0) != static_cast<int64_t>(number) ||
        sqlite3_column_int64(found.get(), 1) != Checksum(row)) {
      throw Damaged(
          fmt::format("row {} of its table \"{}\" is missing or altered", number, kTables[part]));
    }
    if (!row.empty() && !visit(row)) return;
  }
}

void JournalFile::PrepareToWrite() {
  // An extent file that shows a loss must stay until the commit that takes note of it.
  if (!damage_ && format_ > 0) extent_file_.Write(extent_, durable_);
  Execute("PRAGMA secure_delete = OFF");
  Execute("PRAGMA temp_store = MEMORY");
  Execute("PRAGMA journal_size_limit = 33554432");
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  Execute("BEGIN");
  // A new journal takes the same steps as an old one.
  if (format_ < 1) {
    Execute(fmt::format("PRAGMA application_id = {}", kApplicationId));
    for (const char* table : kTables) {
      Execute(fmt::format(
          "CREATE TABLE {} (number INTEGER PRIMARY KEY, checksum INTEGER, records BLOB)", table));
    }
  }
  if (format_ < 2) Execute("ALTER TABLE log ADD COLUMN extent BLOB");
  if (std::exchange(format_, kFormatVersion) < kFormatVersion) {
    Execute(fmt::format("PRAGMA user_version = {}", kFormatVersion));
  }
  for (int part = 0; part < kParts; ++part) {
    statements_.push_back(Prepare(fmt::format("INSERT INTO {} VALUES (NULL, ?, ?{})", kTables[part],
                                              part == kLog ? ", ?" : "")));
  }
  statements_.push_back(Prepare("BEGIN"));
  statements_.push_back(Prepare("COMMIT"));
}

void JournalFile::Insert(Part part, std::string_view row, std::string_view extent) {
  sqlite3_stmt* insert = statements_[part].get();
  sqlite3_bind_int64(insert, 1, Checksum(row));
  Check(sqlite3_bind_blob64(insert, 2, row.data(), row.size(), SQLITE_STATIC));
  if (part == kLog) sqlite3_bind_blob64(insert, 3, extent.data(), extent.size(), SQLITE_STATIC);
  Run(statements_[part]);
}

void JournalFile::Write(const Commit& commit) {
  const bool is_first = statements_.empty();
  if (is_first) extent_.set_closed(false);
  is_first ? PrepareToWrite() : Run(statements_[kBegin]);
  for (const auto& [part, emptied] :
       {std::pair(kLog, commit.replaces_log), std::pair(kRetries, commit.clears_retries)}) {
    if (!emptied) continue;
    Execute(fmt::format("DELETE FROM {}", kTables[part]));
    extent_.set_rows(part, 0);
  }
  for (const Part part : {kLog, kKept, kRetries, kTimeline}) {
    for (const std::string& row : commit.rows[part].rows()) Insert(part, row, {});
    extent_.set_rows(part, rows(part) + commit.rows[part].rows().size());
  }
  // The extent has a row of its own, which mostly shares a page with the one before.
  extent_.set_commits(extent_.commits() + 1);
  extent_.set_rows(kLog, rows(kLog) + 1);
  Insert(kLog, "", Sealed(extent_));
  Run(statements_[kCommit]);
  extent_file_.Write(extent_, /*sync=*/is_first && durable_ && damage_);
  // So that the database itself says that it is open, if the files beside it get lost.
  if (is_first && durable_) Execute("PRAGMA wal_checkpoint");
  // The log will soon grow into some free pages again, and that is cheaper than new ones.
  if (commit.replaces_log &&
      Execute("PRAGMA freelist_count") > kSparePages + Execute("PRAGMA page_count") * 3 / 4) {
    Execute("VACUUM");
  }
}

void JournalFile::Close() {
  if (statements_.empty() || extent_.closed()) return;
  extent_.set_closed(true);
  Write({});
  extent_file_.Delete();
}

void JournalFile::Discard() {
  if (database_ != nullptr) {
    sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  }
  Delete(path_);
}

bool JournalFile::Exists(const fs::path& path) {
  return fs::exists(path) || ExtentFile(path).exists();
}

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
  for (int number = 1; aside.empty() || Exists(aside); ++number) aside = AsidePath(path, number);
  for (const char* suffix : kSuffixes) {
    if (fs::exists(path.string() + suffix)) {
      fs::rename(path.string() + suffix, aside.string() + suffix);
    }
  }
  return aside;
}

fs::path JournalFile::FirstSetAside(const fs::path& path) {
  return Exists(AsidePath(path, 1)) ? AsidePath(path, 1) : "";
}

}  // namespace lull
