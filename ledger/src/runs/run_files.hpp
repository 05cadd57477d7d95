#pragma once

#include <memory>
#include <set>
#include <vector>

#include "runlock/core/verify.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/inspect.hpp"
#include "sqlite/fork_guard.hpp"

// What an open run keeps beside the ledger, in LEDGER-runs/. None of it is evidence: it is never
// backed up or merged, and it goes when the run closes. Each file holds its own inode number, so
// that one in a copied directory is seen not to be this machine's.
namespace runlock {

/// How one lock's scope was used in one run.
struct Usage {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  double saved = 0;
};

enum class Liveness { running, abandoned, unknown };

/// ID.lease. The owner locks its first byte; callers that are computing an entry lock one further
/// on; and all count their hits in it through shared memory, which costs a get no write and loses
/// nothing to a kill. The locks are those of the open file description, as flock's are, but can be
/// tested without being taken, so two observers never mistake each other for the owner.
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
  [[nodiscard]] int descriptor() const { return owner_.get(); }

  /// Whether this caller got the right to compute the entry with this locator.
  bool claim(std::int64_t locator);
  void release(std::int64_t locator);

  void count_hit(std::size_t lock, double saved);
  void count_miss(std::size_t lock);
  [[nodiscard]] Usage usage(std::size_t lock) const;

  /// Remembers, without the ledger's help, that a check has failed.
  void mark_failed();
  [[nodiscard]] bool is_marked_failed() const;

 private:
  fs::path path_;
  std::vector<Usage> private_usage_;
  void* mapping_ = nullptr;
  Usage* usage_;
  std::uint64_t private_mark_ = 0;
  std::uint64_t* mark_ = &private_mark_;
  Descriptor owner_;
  Descriptor claims_;
  std::set<std::int64_t> claimed_;
  ForkGuard guard_;
};

Liveness liveness(const fs::path& ledger, const std::string& run);
/// The counts of a run that has not closed; zero when they are on another machine.
Usage live_usage(const fs::path& ledger, const std::string& run, std::size_t lock);

/// ID.notes: what a later check in another process needs to repeat the preflight.
struct RunNotes {
  /// For each lock: its file, its root, and the root of its copy under custody.
  std::vector<fs::path> paths;
  std::vector<fs::path> roots;
  std::vector<fs::path> copies;
  /// Without its callbacks.
  CheckOptions check;
  Notes notes;
};

void save_notes(const fs::path& ledger, const std::string& run, const RunNotes& notes);
/// Nothing when they are absent, torn or copied from elsewhere.
std::optional<RunNotes> load_notes(const fs::path& ledger, const std::string& run);
void remove_run_files(const fs::path& ledger, const std::string& run) noexcept;

}  // namespace runlock
