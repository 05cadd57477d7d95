// Preloaded into runlock. MISHAP=NAME:NUMBER chooses what goes wrong:
//   kill:N    the process is killed just before it takes, or just after it drops, the write lock,
//             at the Nth such boundary of a commit
//   write:N   it is killed just before its Nth write at an offset, which is how SQLite writes
//   step:N    it is killed just before its Nth change to a directory
//   stop:N    it stops itself once it holds the write lock
//   stop-at-sync:0  it stops itself before each fsync
//   nfs:0     every file system is NFS, or only what is below the path in MISHAP_BELOW
//   fs:N      every file system has the magic number N
//   clock:N   the clock is N seconds behind
//   ahead:N   it is N seconds ahead
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

namespace {

/// The number given with this mishap; -1 when another was chosen.
long chosen(const char* name) {
  const char* mishap = std::getenv("MISHAP");
  if (mishap == nullptr || std::strncmp(mishap, name, std::strlen(name)) != 0) return -1;
  return std::strtol(mishap + std::strlen(name), nullptr, 10);
}

template <typename Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

void boundary() {
  static long passed = 0;
  if (chosen("kill:") >= 0 && passed++ == chosen("kill:")) std::raise(SIGKILL);
}

void step() {
  static long passed = 0;
  if (chosen("step:") >= 0 && passed++ == chosen("step:")) std::raise(SIGKILL);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" int flock(int descriptor, int operation) noexcept {
  if (operation != LOCK_UN) boundary();
  const int result = real(
      +[](int, int) { return 0; }, "flock")(descriptor, operation);
  if (operation == LOCK_UN) boundary();
  if (operation != LOCK_UN && chosen("stop:") >= 0) std::raise(SIGSTOP);
  return result;
}

extern "C" ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  static long passed = 0;
  if (chosen("write:") >= 0 && passed++ == chosen("write:")) std::raise(SIGKILL);
  return real(pwrite64, "pwrite64")(descriptor, bytes, size, offset);
}

extern "C" int rename(const char* from, const char* to) noexcept {
  step();
  return ::renameat(AT_FDCWD, from, AT_FDCWD, to);
}

extern "C" int symlink(const char* target, const char* link) noexcept {
  step();
  return ::symlinkat(target, AT_FDCWD, link);
}

extern "C" int mkdir(const char* path, mode_t mode) noexcept {
  step();
  return ::mkdirat(AT_FDCWD, path, mode);
}

extern "C" int unlink(const char* path) noexcept {
  step();
  return ::unlinkat(AT_FDCWD, path, 0);
}

extern "C" int fsync(int descriptor) {
  if (chosen("stop-at-sync:") >= 0) std::raise(SIGSTOP);
  return real(fsync, "fsync")(descriptor);
}

extern "C" int statfs(const char* path, struct statfs* status) noexcept {
  const int result = real(
      +[](const char*, struct statfs*) { return 0; }, "statfs")(path, status);
  const char* below = std::getenv("MISHAP_BELOW");
  if (below != nullptr && std::strncmp(path, below, std::strlen(below)) != 0) return result;
  if (chosen("nfs:") >= 0) status->f_type = 0x6969;
  if (chosen("fs:") >= 0) status->f_type = chosen("fs:");
  return result;
}

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = real(
      +[](clockid_t, timespec*) { return 0; }, "clock_gettime")(clock, time);
  if (clock == CLOCK_REALTIME && chosen("clock:") >= 0) time->tv_sec -= chosen("clock:");
  if (clock == CLOCK_REALTIME && chosen("ahead:") >= 0) time->tv_sec += chosen("ahead:");
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
