#include "sqlite/presence.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <map>
#include <mutex>

namespace runlock {
namespace {

/// Closing one of these descriptors would itself drop the locks of the process's other connections,
/// so each is kept for reuse until its file has been deleted.
struct Holdings {
  struct Held {
    Descriptor file;
    int users = 0;
  };
  std::mutex mutex;
  std::map<Presence::Key, Held> by_file;
};

/// Never destroyed, since a ledger may outlive other static objects.
Holdings& holdings() {
  static auto* const one = new Holdings;
  return *one;
}

std::optional<Presence::Key> hold(const fs::path& path, off_t start, off_t length) {
  const std::lock_guard locked(holdings().mutex);
  struct stat status {};
  std::erase_if(holdings().by_file, [&status](const auto& item) {
    const Holdings::Held& held = item.second;
    return held.users == 0 && (::fstat(held.file.get(), &status) != 0 || status.st_nlink == 0);
  });
  if (::stat(path.c_str(), &status) != 0) return std::nullopt;
  const Presence::Key key{::getpid(), status.st_dev, status.st_ino};
  Holdings::Held& held = holdings().by_file[key];
  if (!held.file) held.file = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock bytes = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  if (::fcntl(held.file.get(), F_OFD_SETLK, &bytes) != 0) return std::nullopt;
  ++held.users;
  return key;
}

/// A child shares its parent's locks, and must leave them alone.
bool is_ours(const Presence::Key& key) { return std::get<0>(key) == ::getpid(); }

void let_go(const std::optional<Presence::Key>& key) noexcept {
  if (!key || !is_ours(*key)) return;
  const std::lock_guard locked(holdings().mutex);
  Holdings::Held& held = holdings().by_file.find(*key)->second;
  struct flock all = {.l_type = F_UNLCK, .l_whence = SEEK_SET};
  if (--held.users == 0) ::fcntl(held.file.get(), F_OFD_SETLK, &all);
}

}  // namespace

// The offsets are part of SQLite's file format: the index's "dead man's switch", and the bytes of
// the database's shared lock.
void Presence::announce(const fs::path& ledger) {
  if (index_ && is_ours(*index_)) return;
  index_ = hold(ledger.native() + "-shm", 128, 1);
  file_ = index_ ? hold(ledger, 0x40000002, 510) : std::nullopt;
}

void Presence::withdraw() noexcept {
  let_go(std::exchange(file_, std::nullopt));
  let_go(std::exchange(index_, std::nullopt));
}

}  // namespace runlock
