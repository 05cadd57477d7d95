#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runlock/internal/file.hpp"

// The calls that only Linux has. A port to another system starts with core/src/os.
namespace runlock {

std::size_t usable_cores();

/// Both ends are closed in any program that this one starts.
struct Pipe {
  Pipe();
  Descriptor reader;
  Descriptor writer;
};

/// A directory that is opened only to reach what is in it, which needs no right to list it.
Descriptor open_directory_handle(int parent, const char* name);

/// Copies by reflink where the file system has them, and else byte by byte.
void copy_content(const Descriptor& source, const Descriptor& target, const fs::path& target_path);

/// Bytes of a file, locked by an open file description. Unlike a POSIX lock, such a lock survives
/// the closing of other descriptors. Unlike flock, it can be tested without being taken.
struct ByteRange {
  std::int64_t start = 0;
  /// 0 reaches to the end of the file.
  std::int64_t length = 0;
};
enum class Access { shared, exclusive };

/// Never waits. On failure errno is EAGAIN if another description has the bytes.
bool try_lock(const Descriptor& file, ByteRange bytes, Access access);
void unlock(const Descriptor& file, ByteRange bytes);
/// Whether another description has an exclusive lock on the bytes; nothing when that is unknown.
std::optional<bool> is_locked_exclusively(const Descriptor& file, ByteRange bytes);

/// The name of the network file system that `directory` is on, such as "NFS"; else empty.
std::string network_file_system(const fs::path& directory);

/// Whether a signal has been sent to a process, which has it blocked.
bool has_pending_signal(pid_t process, int signal);

}  // namespace runlock
