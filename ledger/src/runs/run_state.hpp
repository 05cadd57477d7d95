#pragma once

#include <mutex>
#include <set>

#include "cache/entries.hpp"
#include "events/events.hpp"
#include "runlock/ledger/run.hpp"
#include "runs/run_files.hpp"
#include "sqlite/database.hpp"

namespace runlock {

/// One lock of a run, as far as the cache needs it.
struct Population {
  std::string instrument;
  std::string version;
  Digest scope;
};

/// What checks of a run are made with.
struct Apparatus {
  std::vector<FrozenLock> locks;
  /// Under custody, the root of each lock's copy.
  std::vector<fs::path> copies;
  CheckOptions check;
  /// Absent when the preflight was made on another machine.
  std::optional<Notes> notes;
};

/// What the handles on one run share.
struct RunState {
  /// From a run's preflight event.
  RunState(std::shared_ptr<Database> ledger, const Event& event);

  /// Loads the locks and notes if this process did not begin the run. A process that joins only to
  /// use the cache never pays for them.
  const Apparatus& apparatus();
  /// The position of the lock that a measurement is under, and the slot of its entry.
  [[nodiscard]] std::pair<std::size_t, Slot> place(const Measurement& measurement) const;
  /// Throws unless the run can still record things.
  void require_open(Connection& connection) const;
  [[noreturn]] void fail_closed() const;

  std::shared_ptr<Database> database;
  std::string id;
  std::int64_t preflight_seq;
  Json preflight_body;
  Findings preflight;
  bool refused;
  CacheMode mode;
  std::vector<Population> populations;
  std::unique_ptr<Lease> lease;
  std::map<std::string, Attribution> recovered;

  /// Set by Ledger::begin, else on first use from the two that follow it.
  std::optional<Apparatus> loaded;
  CheckOptions joined_check;
  fs::path joined_root;
  bool joined = false;
  std::once_flag loading;

  /// Runs that this one is known to depend on. Guarded by the database's mutex.
  std::set<std::string, std::less<>> sources;
};

/// The id for a prefix or "last".
std::string resolve_run(Connection& connection, std::string_view run);
/// The state of a run that may have been begun by any process. It has no lease yet.
std::shared_ptr<RunState> load_run(const std::shared_ptr<Database>& database, std::string_view run);

/// The run's attribution, and why.
Verdict verdict_on(Connection& connection, const std::string& run);

/// How a lock is named in events.
Json::Object describe_lock(const FrozenLock& lock, Connection& connection,
                           Attachments& attachments);
/// The blob of raw digests, or null when no entry has an extractor.
Json attach_raw_digests(const std::map<std::string, Digest>& digests, Connection& connection,
                        Attachments& attachments);

std::string_view name_of(CacheMode mode);

}  // namespace runlock
