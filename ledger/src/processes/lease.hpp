#pragma once

#include "processes/claims.hpp"
#include "processes/run_counters.hpp"

namespace runlock {

enum class Liveness { running, abandoned, unknown };

/// The lock by which others know that a run is alive. Its owner holds it on the first byte of the
/// file LEDGER-runs/ID.lease.
class Lease {
 public:
  Lease(fs::path path, RunCounters& counters);

  /// Becomes the owner. A forked child is not: its parent's death must leave the run recoverable.
  void take();
  /// For a run that has closed.
  void close();
  [[nodiscard]] bool is_taken() const { return static_cast<bool>(owner_); }
  /// A child that inherits this keeps the run alive after the owner's death.
  int descriptor_for_heirs();

 private:
  fs::path path_;
  RunCounters& counters_;
  Descriptor owner_;
  ForkGuard guard_;
};

/// The three things that a run's processes share through the file LEDGER-runs/ID.lease.
struct SharedRunFile {
  SharedRunFile(const fs::path& ledger, const std::string& run, std::size_t locks, bool create)
      : path(run_file_path(ledger, run, ".lease")),
        counters(path, locks, create),
        lease(path, counters),
        claims(path) {}

  fs::path path;
  RunCounters counters;
  Lease lease;
  Claims claims;
};

/// The processes that keep a run running although its owner has died.
std::vector<std::string> heirs_of_lease(const fs::path& ledger, const std::string& run,
                                        std::size_t locks);
/// A killed process keeps the lease until its memory is freed, which can take seconds.
void wait_out_dying_holders(const fs::path& ledger, const std::string& run, std::size_t locks);

Liveness liveness(const fs::path& ledger, const std::string& run);
}  // namespace runlock
