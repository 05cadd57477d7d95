#include "runs/lease.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstring>
#include <thread>

#include "runlock/internal/linux.hpp"
#include "runlock/internal/sha256.hpp"
#include "runlock/internal/text.hpp"
#include "runs/run_files.hpp"

namespace runlock {
namespace {

/// Where the words start that follow the inode number and each lock's usage.
constexpr std::size_t start_of_words(std::size_t locks) {
  return inode_bytes + locks * sizeof(Usage);
}
constexpr std::size_t lease_bytes(std::size_t locks) {
  return start_of_words(locks) + 3 * sizeof(std::uint64_t);
}

constexpr ByteRange owners_byte{0, 1};

/// A wait is a shared lock on one byte beyond all claims. Thirty bits of the offset name the claim
/// that is held, and thirty the one that is wanted.
constexpr int wait_bits = 30;
constexpr std::int64_t first_wait = std::int64_t{3} << 61;

std::int64_t brief_claim(std::int64_t locator) {
  return (locator ^ (locator >> wait_bits)) & ((1 << wait_bits) - 1);
}

/// Claims are in a sparse table in the file, since the kernel searches a file's locks one by one.
/// Each names a byte that its process keeps locked, so it lapses when that process dies.
struct ClaimSlot {
  std::int64_t locator = 0;
  std::int64_t holder = 0;
};
using ClaimBucket = std::array<ClaimSlot, 16>;
constexpr std::int64_t first_holder = std::int64_t{1} << 40;

off_t bucket_of(std::int64_t locator) {
  constexpr off_t table_start = 1 << 16;
  return table_start + (brief_claim(locator) & 0x3fff) * off_t{sizeof(ClaimBucket)};
}

/// It decides no verdict, and only says whether to wait for the lease or to look for heirs.
struct Owner {
  std::uint32_t pid : 31;
  std::uint32_t may_leave_heirs : 1;
  std::uint32_t pid_namespace;
};

std::uint64_t this_owner(bool may_leave_heirs) {
  return std::bit_cast<std::uint64_t>(
      Owner{static_cast<std::uint32_t>(::getpid()), may_leave_heirs, pid_namespace()});
}

/// The owner of a lease that is still locked, if that is a process of this user's and is ending.
std::optional<Owner> lost_owner(const Descriptor& lease, std::size_t locks) {
  Owner owner{};
  struct stat status {};
  const bool is_lost =
      is_locked_exclusively(lease, owners_byte) == true &&
      ::pread(lease.get(), &owner, sizeof owner,
              static_cast<off_t>(start_of_words(locks) + sizeof(std::uint64_t))) > 0 &&
      owner.pid != 0 && owner.pid_namespace == pid_namespace() &&
      ::fstat(lease.get(), &status) == 0 && (status.st_uid == ::geteuid() || ::geteuid() == 0) &&
      is_ending(static_cast<pid_t>(owner.pid));
  return is_lost ? std::optional(owner) : std::nullopt;
}

}  // namespace

Lease::Lease(const fs::path& ledger, const std::string& run, std::size_t locks, bool create)
    : path_(run_file_path(ledger, run, ".lease")),
      private_usage_(locks),
      usage_(private_usage_.data()),
      guard_({}, [this] {
        owner_.close();
        claims_.close();
        claimed_.clear();
        waits_.clear();
      }) {
  const std::size_t size = lease_bytes(locks);
  if (create) create_run_file(path_, std::string(size - inode_bytes, '\0'));
  const Descriptor file = open_run_file(path_, O_RDWR);
  if (!file || std::cmp_less(::lseek(file.get(), 0, SEEK_END), size)) return;
  void* mapping = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapping == MAP_FAILED) return;
  mapping_ = mapping;
  usage_ = reinterpret_cast<Usage*>(static_cast<char*>(mapping) + inode_bytes);
  words_ = reinterpret_cast<std::uint64_t*>(usage_ + locks);
}

Lease::~Lease() {
  if (mapping_ != nullptr) ::munmap(mapping_, lease_bytes(private_usage_.size()));
}

void Lease::take() {
  const std::lock_guard locked(guard_);
  owner_ = open_run_file(path_, O_RDWR);
  if (!owner_ || !try_lock(owner_, owners_byte, Access::exclusive)) fail_errno("lock", path_);
  words_[1] = this_owner(false);
}

int Lease::descriptor_for_heirs() {
  if (owner_) words_[1] = this_owner(true);
  return owner_.get();
}

void Lease::close() {
  const std::lock_guard locked(guard_);
  owner_.close();
  claims_.close();
}

std::shared_ptr<void> Lease::wait_for(std::int64_t locator,
                                      const std::vector<std::int64_t>& holding) {
  std::vector<std::int64_t> bytes;
  bytes.reserve(holding.size());
  for (const std::int64_t held : holding) {
    bytes.push_back(first_wait + (brief_claim(held) << wait_bits) + brief_claim(locator));
  }
  const auto stop_waiting = [this, bytes](void*) {
    const std::lock_guard locked(guard_);
    for (const std::int64_t byte : bytes) {
      if (const auto one = waits_.find(byte); one != waits_.end()) waits_.erase(one);
      if (!waits_.contains(byte)) unlock(claims_, {byte, 1});
    }
  };
  std::shared_ptr<void> waiting(this, stop_waiting);
  {
    const std::lock_guard locked(guard_);
    for (const std::int64_t byte : bytes)
      try_lock(claims_, {*waits_.insert(byte), 1}, Access::shared);
  }
  // A description does not see its own locks, so the search has one to itself.
  const Descriptor file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  std::set<std::int64_t> reached{brief_claim(locator)};
  for (std::vector<std::int64_t> next(reached.begin(), reached.end()); !next.empty();) {
    const ByteRange its_waits{first_wait + (next.back() << wait_bits), 1 << wait_bits};
    next.pop_back();
    for (const std::int64_t byte : locked_bytes(file, its_waits)) {
      if (reached.insert(byte - its_waits.start).second) next.push_back(byte - its_waits.start);
    }
  }
  const auto is_reached = [&](std::int64_t held) { return reached.contains(brief_claim(held)); };
  return std::ranges::any_of(holding, is_reached) ? nullptr : waiting;
}

// Any failure of the file only risks a second call, which is better than none.
bool Lease::claim(std::int64_t locator) {
  const std::lock_guard locked(guard_);
  if (claimed_.contains(locator)) return false;
  if (!claims_) {
    claims_ = Descriptor(::open(path_.c_str(), O_RDWR | O_CLOEXEC));
    std::memcpy(&holder_, random_bytes(sizeof holder_).data(), sizeof holder_);
    holder_ = first_holder + (holder_ & (INT64_MAX >> 3));
    try_lock(claims_, {holder_, 1}, Access::exclusive);
  }
  const ByteRange turn{bucket_of(locator), 1};
  if (!try_lock(claims_, turn, Access::exclusive) && errno == EAGAIN) return false;
  const std::shared_ptr<void> afterwards(nullptr, [&](void*) { unlock(claims_, turn); });
  ClaimBucket bucket{};
  const bool is_read = ::pread(claims_.get(), bucket.data(), sizeof bucket, turn.start) >= 0;
  const auto is_alive = [this](const ClaimSlot& slot) {
    return slot.holder == holder_ ||
           (slot.holder != 0 && is_locked_exclusively(claims_, {slot.holder, 1}) == true);
  };
  for (const ClaimSlot& slot : bucket) {
    if (slot.locator == locator && slot.holder != holder_ && is_alive(slot)) return false;
  }
  const auto vacant = std::ranges::find_if_not(bucket, is_alive) - bucket.begin();
  const off_t place = turn.start + vacant * off_t{sizeof(ClaimSlot)};
  const ClaimSlot own{locator, holder_};
  const bool is_written = is_read && vacant < std::ssize(bucket) &&
                          ::pwrite(claims_.get(), &own, sizeof own, place) > 0;
  claimed_[locator] = is_written ? place : 0;
  return true;
}

void Lease::release(std::int64_t locator) {
  const std::lock_guard locked(guard_);
  const auto claim = claimed_.extract(locator);
  const ClaimSlot vacant;
  // Closing the file lets all of this process's claims lapse, which is better than one that never
  // does.
  if (claim && claim.mapped() != 0 &&
      ::pwrite(claims_.get(), &vacant, sizeof vacant, claim.mapped()) < 0)
    claims_.close();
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

void Lease::count_unrecorded_failure(int change) {
  std::atomic_ref(words_[0]) += change;
  if (mapping_ != nullptr) ::msync(mapping_, lease_bytes(private_usage_.size()), MS_SYNC);
}

std::uint64_t Lease::unrecorded_failures() const { return std::atomic_ref(words_[0]); }

bool Lease::raise_flag(unsigned flag) {
  return (std::atomic_ref(words_[2]).fetch_or(std::uint64_t{1} << flag) >> flag & 1) == 0;
}

bool Lease::has_flag(unsigned flag) const { return (std::atomic_ref(words_[2]) >> flag & 1) != 0; }

Liveness liveness(const fs::path& ledger, const std::string& run) {
  const Descriptor file = open_run_file(run_file_path(ledger, run, ".lease"), O_RDONLY);
  const std::optional<bool> is_owned = is_locked_exclusively(file, owners_byte);
  if (!is_owned) return Liveness::unknown;
  return *is_owned ? Liveness::running : Liveness::abandoned;
}

std::vector<std::string> heirs_of_lease(const fs::path& ledger, const std::string& run,
                                        std::size_t locks) {
  const fs::path path = run_file_path(ledger, run, ".lease");
  const std::optional<Owner> owner = lost_owner(open_run_file(path, O_RDONLY), locks);
  return owner && owner->may_leave_heirs ? holders_of(path) : std::vector<std::string>();
}

void wait_out_dying_holders(const fs::path& ledger, const std::string& run, std::size_t locks) {
  using std::chrono::steady_clock;
  const Descriptor file = open_run_file(run_file_path(ledger, run, ".lease"), O_RDONLY);
  // There is a limit because an heir that has changed its user cannot be seen.
  const auto limit = steady_clock::now() + std::chrono::seconds(5);
  while (lost_owner(file, locks) && heirs_of_lease(ledger, run, locks).empty() &&
         steady_clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

Usage live_usage(const fs::path& ledger, const std::string& run, std::size_t lock) {
  const Descriptor file = open_run_file(run_file_path(ledger, run, ".lease"), O_RDONLY);
  Usage usage;
  const auto offset = static_cast<off_t>(inode_bytes + lock * sizeof usage);
  return ::pread(file.get(), &usage, sizeof usage, offset) == sizeof usage ? usage : Usage();
}

}  // namespace runlock
