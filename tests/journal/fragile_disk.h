// An SQLite VFS, in memory, that knows which writes were synced. While it exists it is the default.
#pragma once

#include <sqlite3.h>

#include <map>
#include <random>
#include <string>
#include <vector>

class FragileDisk {
 public:
  FragileDisk();
  FragileDisk(const FragileDisk&) = delete;
  FragileDisk& operator=(const FragileDisk&) = delete;
  ~FragileDisk();

  // After so many more writes, syncs and truncations, all of them fail with `error`.
  void FailAfter(int steps, int error);
  bool has_failed() const { return steps_left_ < 0; }

  // Loses each write that was not synced, unless `luck` saves it, and works again.
  void CutPower(std::mt19937* luck);

 private:
  struct Write {
    size_t at;
    std::string bytes;
  };
  struct File {
    std::string seen;
    std::string synced;
    std::vector<Write> unsynced;
  };
  struct Handle : sqlite3_file {
    FragileDisk* disk;
    File* file;
  };

  static sqlite3_io_methods Methods();
  int Step() { return --steps_left_ < 0 ? error_ : SQLITE_OK; }

  sqlite3_vfs vfs_;
  sqlite3_io_methods methods_ = Methods();
  std::map<std::string, File> files_;
  int steps_left_ = 1 << 30;
  int error_ = SQLITE_IOERR;
};
