#pragma once

#include "runlock/core/anchor.hpp"
#include "runlock/ledger/ledger.hpp"

namespace runlock {

/// The claims of the calls of get_or_compute() that this thread is inside.
std::vector<std::int64_t>& claims_of_thread();

/// What the workflow layer needs of a ledger, and no release promises.
struct LedgerInternals {
  /// The data of the HTML report, with the `most_runs` newest runs in full.
  static Json overview(const Ledger& ledger, std::size_t most_runs);
  /// Throws version_conflict if the ledger has other content under the lock's version.
  static void require_version_free(const Ledger& ledger, const Lock& lock);
  /// Records a timestamp on a lock. `receipt` is kept with the event.
  static void record_anchor(const Ledger& ledger, const FrozenLock& lock, const Anchor& anchor,
                            std::string_view receipt);
};

}  // namespace runlock
