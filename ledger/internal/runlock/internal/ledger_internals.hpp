#pragma once

#include "runlock/core/anchor.hpp"
#include "runlock/ledger/ledger.hpp"
#include <set>

namespace runlock {

/// The claims of the calls of get_or_compute() that this thread is inside.
std::vector<std::int64_t>& claims_of_thread();

/// What the workflow layer needs of a ledger, and no release promises.
struct LedgerInternals {
  /// The data of the HTML report, with the `most_runs` newest runs in full.
  static Json overview(const Ledger& ledger, std::size_t most_runs);
  /// The packs and replicates that ended with status 0 in a valid run of the same locks and trial.
  static std::set<std::pair<std::string, std::size_t>> finished_units(const Run& run);
  static bool has_version(const Ledger& ledger, const std::string& instrument, const std::string& version);
  /// Throws version_conflict if the ledger has other content under the lock's version.
  static void require_version_free(const Ledger& ledger, const Lock& lock);
  /// Records a timestamp on a lock. `receipt` is kept with the event.
  static void record_anchor(const Ledger& ledger, const FrozenLock& lock, const Anchor& anchor,
                            std::string_view receipt);
};

}  // namespace runlock
