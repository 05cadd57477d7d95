#include "failing_disk.hpp"

#include <sqlite3.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>

namespace runlock::test {
namespace {

struct OpenFile {
  const sqlite3_io_methods* real = nullptr;
  sqlite3_io_methods ours{};
  std::string name;
};

struct Disk {
  FailingDisk::Mishap mishap = FailingDisk::Mishap::error;
  int calls_left = 0;
  sqlite3_vfs* real = nullptr;
  sqlite3_vfs ours{};
  std::map<sqlite3_file*, OpenFile> files;
  /// What each file held when it was last synced.
  std::map<std::string, std::string> synced;
  std::function<void()> look;
} disk;

bool is_dead() { return disk.calls_left < 0 && disk.mishap != FailingDisk::Mishap::error; }
bool goes_wrong() { return --disk.calls_left == -1 || is_dead(); }

std::string content_of(sqlite3_file* file) {
  const sqlite3_io_methods* real = disk.files.at(file).real;
  sqlite3_int64 size = 0;
  real->xFileSize(file, &size);
  std::string bytes(size, '\0');
  real->xRead(file, bytes.data(), static_cast<int>(size), 0);
  return bytes;
}

int write_file(sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
  const OpenFile& open = disk.files.at(file);
  if (disk.look && open.name.ends_with("-wal")) disk.look();
  if (goes_wrong()) return is_dead() ? SQLITE_FULL : SQLITE_IOERR_WRITE;
  return open.real->xWrite(file, bytes, count, offset);
}

int truncate_file(sqlite3_file* file, sqlite3_int64 size) {
  return goes_wrong() ? SQLITE_IOERR_TRUNCATE : disk.files.at(file).real->xTruncate(file, size);
}

int sync_file(sqlite3_file* file, int /*flags*/) {
  if (goes_wrong()) return SQLITE_IOERR_FSYNC;
  disk.synced[disk.files.at(file).name] = content_of(file);
  return SQLITE_OK;
}

int open_file(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* given) {
  const int result = disk.real->xOpen(disk.real, name, file, flags, given);
  if (result != SQLITE_OK || name == nullptr) return result;
  OpenFile& open = disk.files[file] = {file->pMethods, *file->pMethods, name};
  open.ours.xWrite = write_file;
  open.ours.xTruncate = truncate_file;
  open.ours.xSync = sync_file;
  file->pMethods = &open.ours;
  disk.synced.try_emplace(name, content_of(file));
  return result;
}

int delete_file(sqlite3_vfs* /*vfs*/, const char* name, int sync) {
  if (is_dead() && disk.mishap == FailingDisk::Mishap::power_loss) return SQLITE_IOERR_DELETE;
  disk.synced.erase(name);
  return disk.real->xDelete(disk.real, name, sync);
}

}  // namespace

FailingDisk::FailingDisk(Mishap mishap, int at) {
  disk = {mishap, at, sqlite3_vfs_find(nullptr)};
  disk.ours = *disk.real;
  disk.ours.zName = "failing";
  disk.ours.xOpen = open_file;
  disk.ours.xDelete = delete_file;
  sqlite3_vfs_register(&disk.ours, 1);
}

FailingDisk::~FailingDisk() {
  sqlite3_vfs_unregister(&disk.ours);
  sqlite3_vfs_register(disk.real, 1);
  if (disk.mishap != Mishap::power_loss) return;
  for (const auto& [name, bytes] : disk.synced) {
    std::ofstream(name, std::ios::binary) << bytes;
    std::filesystem::remove(name + "-shm");
  }
}

bool FailingDisk::struck() { return disk.calls_left < 0; }
void FailingDisk::on_log_write(std::function<void()> look) { disk.look = std::move(look); }

}  // namespace runlock::test
