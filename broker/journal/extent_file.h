// A small file beside an open journal that says how far the journal reaches. SQLite takes a damaged
// write-ahead log for one that a crash has cut short, and drops the rest in silence; this file
// shows that something is missing.
//
// It is written after each commit and need not be synced, since an old one only promises less. It
// goes through SQLite's file layer, so that tests can cut its power with the journal's.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "lull/v1/journal.pb.h"

struct sqlite3_file;

namespace lull {

// With a checksum. Unsealing gives nothing if that is wrong, and ignores any bytes that follow.
std::string Sealed(const v1::Extent& extent);
std::optional<v1::Extent> Unsealed(std::string_view bytes);

// Each call throws a Fault if the disk fails.
class ExtentFile {
 public:
  static constexpr char kSuffix[] = "-extent";

  explicit ExtentFile(const std::filesystem::path& journal) : path_(journal.string() + kSuffix) {}
  ExtentFile(const ExtentFile&) = delete;
  ExtentFile& operator=(const ExtentFile&) = delete;
  ~ExtentFile() { Close(); }

  bool exists() const;
  // Nothing if the file is missing or damaged.
  std::optional<v1::Extent> Read();
  void Write(const v1::Extent& extent, bool sync);
  void Delete();

 private:
  sqlite3_file* Open(int flags);
  void Close();
  void Check(int code) const;

  const std::string path_;
  std::unique_ptr<std::max_align_t[]> file_;  // an sqlite3_file, whose size the file layer decides
};

// False also for an empty file. It asks SQLite's file layer.
bool HasContent(const std::string& path);

}  // namespace lull
