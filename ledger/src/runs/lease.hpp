#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "runlock/internal/file.hpp"
#include "sqlite/fork_guard.hpp"

namespace runlock {

/// How one lock's scope was used in one run.
struct Usage {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  double saved = 0;
};

enum class Liveness { running, abandoned, unknown };

/// The file LEDGER-runs/ID.lease, which all processes of a run share.
///
/// The run's owner locks its first byte, and that is how others know that the run is alive. A
/// caller that is computing a cache entry writes its claim further on. Hits and misses are counted
/// in it through shared memory, which costs a lookup no write and loses nothing to a kill.
class Lease {
 public:
  /// Opens the run's file, or creates it when `create` is set. If there is none to be had, the
  /// Lease still works, for this handle alone.
  Lease(const fs::path& ledger, const std::string& run, std::size_t locks, bool create);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// Becomes the owner. A forked child is not: its parent's death must leave the run recoverable.
  void take();
  /// For a run that has closed.
  void close();
  [[nodiscard]] bool is_taken() const { return static_cast<bool>(owner_); }
  /// A child that inherits this keeps the run alive after the owner's death.
  int descriptor_for_heirs();

  /// Whether this caller got the right to compute the entry with this locator.
  bool claim(std::int64_t locator);
  void release(std::int64_t locator);

  /// Records, for as long as the result lives, that the holder of some claims waits for another.
  /// Returns null if that closes a circle, in which nobody would ever stop waiting.
  std::shared_ptr<void> wait_for(std::int64_t locator, const std::vector<std::int64_t>& holding);

  void count_hit(std::size_t lock, double saved);
  void count_miss(std::size_t lock);
  [[nodiscard]] Usage usage(std::size_t lock) const;

  /// Counts, without the ledger's help, the checks that have failed and are not yet recorded.
  void count_unrecorded_failure(int change);
  [[nodiscard]] std::uint64_t unrecorded_failures() const;

  /// Sets one of 64 flags that all of the run's processes share, and says whether it was clear.
  bool raise_flag(unsigned flag);
  [[nodiscard]] bool has_flag(unsigned flag) const;

 private:
  fs::path path_;
  std::vector<Usage> private_usage_;
  void* mapping_ = nullptr;
  Usage* usage_;
  std::array<std::uint64_t, 3> private_words_{};
  /// The count of unrecorded failures, the owner, and the flags.
  std::uint64_t* words_ = private_words_.data();
  Descriptor owner_;
  Descriptor claims_;
  /// The byte that this process locks to show that its claims stand.
  std::int64_t holder_ = 0;
  /// By locator, where each is written in the file; 0 if it is not.
  std::map<std::int64_t, off_t> claimed_;
  /// The bytes that are locked for wait_for(), once for each waiter.
  std::multiset<std::int64_t> waits_;
  ForkGuard guard_;
};

/// The processes that keep a run running although its owner has died.
std::vector<std::string> heirs_of_lease(const fs::path& ledger, const std::string& run,
                                        std::size_t locks);
/// A killed process keeps the lease until its memory is freed, which can take seconds.
void wait_out_dying_holders(const fs::path& ledger, const std::string& run, std::size_t locks);

Liveness liveness(const fs::path& ledger, const std::string& run);
/// The counts of a run that has not closed; zero when they are on another machine.
Usage live_usage(const fs::path& ledger, const std::string& run, std::size_t lock);

}  // namespace runlock
