#include "fragile_disk.h"

#include <cstring>

namespace {

void Overwrite(std::string& contents, size_t at, const std::string& bytes) {
  contents.resize(std::max(contents.size(), at + bytes.size()));
  contents.replace(at, bytes.size(), bytes);
}

}  // namespace

sqlite3_io_methods FragileDisk::Methods() {
  sqlite3_io_methods methods{.iVersion = 1};
  methods.xClose = [](sqlite3_file*) { return SQLITE_OK; };
  methods.xRead = [](sqlite3_file* handle, void* room, int size, sqlite3_int64 at) {
    const std::string& seen = static_cast<Handle*>(handle)->file->seen;
    std::memset(room, 0, size);
    const size_t copied =
        seen.copy(static_cast<char*>(room), size, std::min<size_t>(at, seen.size()));
    return copied == static_cast<size_t>(size) ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
  };
  methods.xWrite = [](sqlite3_file* handle, const void* data, int size, sqlite3_int64 at) {
    const auto& open = *static_cast<Handle*>(handle);
    if (const int error = open.disk->Step()) return error;
    open.file->unsynced.push_back(
        {static_cast<size_t>(at), {static_cast<const char*>(data), static_cast<size_t>(size)}});
    Overwrite(open.file->seen, at, open.file->unsynced.back().bytes);
    return SQLITE_OK;
  };
  methods.xTruncate = [](sqlite3_file* handle, sqlite3_int64 size) {
    const auto& open = *static_cast<Handle*>(handle);
    if (const int error = open.disk->Step()) return error;
    open.file->seen.resize(size);
    return SQLITE_OK;
  };
  methods.xSync = [](sqlite3_file* handle, int) {
    const auto& open = *static_cast<Handle*>(handle);
    if (open.disk->Step() != SQLITE_OK) return SQLITE_IOERR_FSYNC;
    open.file->synced = open.file->seen;
    open.file->unsynced.clear();
    return SQLITE_OK;
  };
  methods.xFileSize = [](sqlite3_file* handle, sqlite3_int64* size) {
    *size = static_cast<sqlite3_int64>(static_cast<Handle*>(handle)->file->seen.size());
    return SQLITE_OK;
  };
  methods.xLock = methods.xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; };
  methods.xCheckReservedLock = [](sqlite3_file*, int* locked) { return *locked = 0; };
  methods.xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; };
  methods.xSectorSize = [](sqlite3_file*) { return 4096; };
  methods.xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; };
  return methods;
}

FragileDisk::FragileDisk() : vfs_(*sqlite3_vfs_find(nullptr)) {
  vfs_.zName = "fragile";
  vfs_.szOsFile = sizeof(Handle);
  vfs_.pAppData = this;
  vfs_.xOpen = [](sqlite3_vfs* vfs, const char* name, sqlite3_file* handle, int, int*) {
    auto* disk = static_cast<FragileDisk*>(vfs->pAppData);
    *static_cast<Handle*>(handle) = {{&disk->methods_}, disk, &disk->files_[name]};
    return SQLITE_OK;
  };
  vfs_.xDelete = [](sqlite3_vfs* vfs, const char* name, int) {
    auto* disk = static_cast<FragileDisk*>(vfs->pAppData);
    if (const int error = disk->Step()) return error;
    disk->files_.erase(name);
    return SQLITE_OK;
  };
  vfs_.xAccess = [](sqlite3_vfs* vfs, const char* name, int, int* exists) {
    const auto& files = static_cast<FragileDisk*>(vfs->pAppData)->files_;
    *exists = files.contains(name) && !files.at(name).seen.empty() ? 1 : 0;
    return SQLITE_OK;
  };
  sqlite3_vfs_register(&vfs_, /*makeDflt=*/1);
}

FragileDisk::~FragileDisk() { sqlite3_vfs_unregister(&vfs_); }

void FragileDisk::FailAfter(int steps, int error) {
  steps_left_ = steps;
  error_ = error;
}

void FragileDisk::CutPower(std::mt19937* luck) {
  for (auto& [name, file] : files_) {
    for (const Write& write : file.unsynced) {
      if (luck != nullptr && (*luck)() % 2 == 0) Overwrite(file.synced, write.at, write.bytes);
    }
    file.seen = file.synced;
    file.unsynced.clear();
  }
  steps_left_ = 1 << 30;
}
