#include "journal/extent_file.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <xxhash.h>

#include "wire/fault.h"
#include "wire/text.h"

namespace lull {
namespace {

constexpr size_t kChecksumDigits = 16;
constexpr size_t kLargestSealed = 128;

std::string ChecksumOf(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

sqlite3_vfs* FileLayer() { return sqlite3_vfs_find(nullptr); }

}  // namespace

std::string Sealed(const v1::Extent& extent) {
  const std::string body = extent.SerializeAsString();
  return ChecksumOf(body) + static_cast<char>(body.size()) + body;
}

std::optional<v1::Extent> Unsealed(std::string_view bytes) {
  if (bytes.size() <= kChecksumDigits) return std::nullopt;
  const std::string body(
      bytes.substr(kChecksumDigits + 1, static_cast<uint8_t>(bytes[kChecksumDigits])));
  v1::Extent extent;
  if (!bytes.starts_with(ChecksumOf(body)) || !extent.ParseFromString(body)) return std::nullopt;
  return extent;
}

bool HasContent(const std::string& path) {
  int found = 0;
  FileLayer()->xAccess(FileLayer(), path.c_str(), SQLITE_ACCESS_EXISTS, &found);
  return found != 0;
}

bool ExtentFile::exists() const { return HasContent(path_); }

std::optional<v1::Extent> ExtentFile::Read() {
  if (!exists()) return std::nullopt;
  sqlite3_file* file = Open(SQLITE_OPEN_READONLY);
  std::string bytes(kLargestSealed, '\0');
  const int code = file->pMethods->xRead(file, bytes.data(), kLargestSealed, 0);
  Close();
  if (code != SQLITE_IOERR_SHORT_READ) Check(code);
  return Unsealed(bytes);
}

void ExtentFile::Write(const v1::Extent& extent, bool sync) {
  sqlite3_file* file = Open(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  const std::string bytes = Sealed(extent);
  Check(file->pMethods->xWrite(file, bytes.data(), static_cast<int>(bytes.size()), 0));
  if (sync) Check(file->pMethods->xSync(file, SQLITE_SYNC_NORMAL));
}

void ExtentFile::Delete() {
  Close();
  FileLayer()->xDelete(FileLayer(), path_.c_str(), /*syncDir=*/0);
}

sqlite3_file* ExtentFile::Open(int flags) {
  if (file_ == nullptr) {
    auto room =
        std::make_unique<std::max_align_t[]>(FileLayer()->szOsFile / sizeof(std::max_align_t) + 1);
    // The first sync of this kind of file also syncs its folder.
    Check(FileLayer()->xOpen(FileLayer(), path_.c_str(),
                             reinterpret_cast<sqlite3_file*>(room.get()),
                             flags | SQLITE_OPEN_SUPER_JOURNAL, nullptr));
    file_ = std::move(room);
  }
  return reinterpret_cast<sqlite3_file*>(file_.get());
}

void ExtentFile::Close() {
  auto* file = reinterpret_cast<sqlite3_file*>(file_.get());
  if (file != nullptr) file->pMethods->xClose(file);
  file_.reset();
}

void ExtentFile::Check(int code) const {
  if (code == SQLITE_OK) return;
  const std::string cause = SystemMessage();
  throw Fault(v1::CODE_STORAGE,
              "cannot use journal {}: {} ({}); a named job resumes from what was confirmed",
              Printable(path_), sqlite3_errstr(code), cause);
}

}  // namespace lull
