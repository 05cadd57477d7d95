#pragma once

#include <set>

#include "runlock/core/anchor.hpp"
#include "runlock/ledger/ledger.hpp"

namespace runlock {

/// The claims of the calls of get_or_compute() that this thread is inside.
std::vector<std::int64_t>& claims_of_thread();

/// What the workflow layer needs of a ledger, and no release promises.
struct LedgerInternals {
  /// The data of the HTML report. It lists every invalid run, and the `most_runs` newest of any
  /// kind. `details` gets a line of JSON for each.
  static Json overview(const Ledger& ledger, std::size_t most_runs, std::string& details);
  /// The packs and replicates that ended with status 0 in a valid run of the same locks and trial.
  static std::set<std::pair<std::string, std::size_t>> finished_units(const Run& run);
  /// For a ledger that stands in for one on a network file system: the directory there that it
  /// syncs with. Else empty.
  static std::filesystem::path home_of(const std::filesystem::path& ledger);
  static void prepare_home(const std::filesystem::path& home);
  /// What to call a ledger's project, going by where the ledger is.
  static std::string project_name(const std::filesystem::path& ledger);
  /// The id of a run, where "last" is the last that began in this ledger and this worktree.
  static std::string own_run(const Ledger& ledger, std::string_view run);

  static Database& database_of(const Ledger& ledger) { return *ledger.database_; }

  /// A warning for each instrument whose name seems to be another project's too.
  static std::vector<std::string> namesakes(const Ledger& ledger);

  /// A number that changes whenever something is recorded.
  static std::int64_t position(const Ledger& ledger);
  /// Copies a bundle to a new file, in which runs can be recorded.
  static void unpack_bundle(const Ledger& bundle, const std::filesystem::path& target);

  static bool has_version(const Ledger& ledger, const std::string& instrument,
                          const std::string& version);
  /// Throws version_conflict if the ledger has other content under the lock's version.
  static void require_version_free(const Ledger& ledger, const Lock& lock);
  /// Records a timestamp on a lock. `receipt` is kept with the event.
  static void record_anchor(const Ledger& ledger, const FrozenLock& lock, const Anchor& anchor,
                            std::string_view receipt);
};

}  // namespace runlock
