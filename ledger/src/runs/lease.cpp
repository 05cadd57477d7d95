#include "runs/lease.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "runlock/internal/linux.hpp"
#include "runlock/internal/text.hpp"
#include "runs/run_files.hpp"

namespace runlock {
namespace {

/// Its inode number, each lock's usage, and the mark of a failed check.
constexpr std::size_t lease_bytes(std::size_t locks) {
  return inode_bytes + locks * sizeof(Usage) + sizeof(std::uint64_t);
}

constexpr ByteRange owners_byte{0, 1};

ByteRange byte_of(std::int64_t locator) { return {1 + (locator & (INT64_MAX >> 1)), 1}; }

}  // namespace

Lease::Lease(const fs::path& ledger, const std::string& run, std::size_t locks, bool create)
    : path_(run_file_path(ledger, run, ".lease")),
      private_usage_(locks),
      usage_(private_usage_.data()),
      guard_({}, [this] {
        owner_.close();
        claims_.close();
        claimed_.clear();
      }) {
  const std::size_t size = lease_bytes(locks);
  if (create) create_run_file(path_, 0666, std::string(size - inode_bytes, '\0'));
  const Descriptor file = open_run_file(path_, O_RDWR);
  if (!file || std::cmp_less(::lseek(file.get(), 0, SEEK_END), size)) return;
  void* mapping = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapping == MAP_FAILED) return;
  mapping_ = mapping;
  usage_ = reinterpret_cast<Usage*>(static_cast<char*>(mapping) + inode_bytes);
  mark_ = reinterpret_cast<std::uint64_t*>(usage_ + locks);
}

Lease::~Lease() {
  if (mapping_ != nullptr) ::munmap(mapping_, lease_bytes(private_usage_.size()));
}

void Lease::take() {
  const std::lock_guard locked(guard_);
  owner_ = open_run_file(path_, O_RDWR);
  if (!owner_ || !try_lock(owner_, owners_byte, Access::exclusive)) fail_errno("lock", path_);
}

bool Lease::claim(std::int64_t locator) {
  const std::lock_guard locked(guard_);
  if (claimed_.contains(locator)) return false;
  if (!claims_) claims_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CLOEXEC));
  // Any other failure only risks a second call, which is better than none.
  if (!try_lock(claims_, byte_of(locator), Access::exclusive) && errno == EAGAIN) return false;
  claimed_.insert(locator);
  return true;
}

void Lease::release(std::int64_t locator) {
  const std::lock_guard locked(guard_);
  if (claimed_.erase(locator) != 0) unlock(claims_, byte_of(locator));
}

void Lease::count_hit(std::size_t lock, double saved) {
  ++std::atomic_ref(usage_[lock].hits);
  if (saved != 0) std::atomic_ref(usage_[lock].saved) += saved;
}

void Lease::count_miss(std::size_t lock) { ++std::atomic_ref(usage_[lock].misses); }

Usage Lease::usage(std::size_t lock) const {
  Usage& shared = usage_[lock];
  return {std::atomic_ref(shared.hits), std::atomic_ref(shared.misses),
          std::min<double>(std::atomic_ref(shared.saved), 1e300)};
}

void Lease::mark_failed() {
  std::atomic_ref(*mark_).store(1);
  if (mapping_ != nullptr) ::msync(mapping_, lease_bytes(private_usage_.size()), MS_SYNC);
}

bool Lease::is_marked_failed() const { return std::atomic_ref(*mark_).load() != 0; }

Liveness liveness(const fs::path& ledger, const std::string& run) {
  const Descriptor file = open_run_file(run_file_path(ledger, run, ".lease"), O_RDONLY);
  const std::optional<bool> is_owned = is_locked_exclusively(file, owners_byte);
  if (!is_owned) return Liveness::unknown;
  return *is_owned ? Liveness::running : Liveness::abandoned;
}

Usage live_usage(const fs::path& ledger, const std::string& run, std::size_t lock) {
  const Descriptor file = open_run_file(run_file_path(ledger, run, ".lease"), O_RDONLY);
  Usage usage;
  const auto offset = static_cast<off_t>(inode_bytes + lock * sizeof usage);
  return ::pread(file.get(), &usage, sizeof usage, offset) == sizeof usage ? usage : Usage();
}

}  // namespace runlock
