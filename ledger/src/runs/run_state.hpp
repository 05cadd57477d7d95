#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "cache/backlog.hpp"
#include "cache/entries.hpp"
#include "cache/reuse.hpp"
#include "events/events.hpp"
#include "runlock/internal/inspect.hpp"
#include "runlock/ledger/run.hpp"
#include "runs/lease.hpp"
#include "runs/served_list.hpp"
#include "sqlite/database.hpp"

namespace runlock {

/// One lock of a run, as far as the cache needs it.
struct Population {
  std::string instrument;
  std::string version;
  Digest scope;
};

/// The flags of a run's lease. The rest are for advice on reuse, by a hash of the step.
enum RunFlag : unsigned { lost_a_serving, told_of_resume, replayed_unservable, first_step_flag };

/// What the later checks of a run compare with.
struct Baseline {
  Apparatus apparatus;
  /// Absent when the preflight was made on another machine.
  std::optional<Notes> notes;
};

/// What a process brings to a run that it did not begin.
struct Joining {
  CheckOptions check;
  /// Where the files are now; empty when they have not moved.
  fs::path root;
};

/// What the handles on one run share.
struct RunState {
  /// From a run's preflight event.
  RunState(std::shared_ptr<Database> ledger, const Event& event);

  RunState(const RunState&) = delete;
  RunState& operator=(const RunState&) = delete;
  ~RunState();

  /// Loads the locks and notes if this process did not begin the run. A process that joins only to
  /// use the cache never pays for them.
  const Baseline& baseline();
  /// The position of the lock that a measurement is under, and the slot of its entry.
  [[nodiscard]] std::pair<std::size_t, Slot> place(const Measurement& measurement) const;
  [[nodiscard]] std::size_t position_of(const Digest& scope) const;
  /// The key of a measurement under some version, in this run's trial.
  [[nodiscard]] Digest key_for(std::string_view step, std::string_view version,
                               std::string_view model, const Digest& payload) const;
  /// Throws unless the run can still record things.
  void require_open(Connection& connection) const;
  [[noreturn]] void fail_closed() const;
  /// Inside the caller's transaction. One that the run has already is not recorded again.
  void record_refusal(Connection& connection, const Refusal& refusal) const;

  std::shared_ptr<Database> database;
  std::string id;
  std::int64_t preflight_seq;
  PreflightEvent preflight;
  std::vector<Population> populations;
  std::unique_ptr<Lease> lease;
  std::map<std::string, Attribution> recovered;

  /// Absent in the process that began the run.
  std::optional<Joining> joining;
  /// Set by Ledger::begin, or else by the first call of baseline().
  std::optional<Baseline> loaded;
  std::once_flag loading;

  /// The top of the apparatus, kept open by the process that began the run in order to follow it.
  Descriptor top;

  Backlog backlog;
  ServedList served;
  /// How many misses this process has looked for advice on.
  std::atomic<int> advice_sought = 0;

  /// What lookups have worked out. Lock the mutex only inside a call of the database, so that a
  /// fork never finds it locked.
  struct Memory {
    std::mutex mutex;
    /// The servings that are on record: by writer, vouching check, and whether by reuse.
    std::set<std::tuple<std::string, std::int64_t, bool>> sources;
    /// By lock, step, and whether the reader judges each answer's model itself.
    std::map<std::tuple<std::size_t, std::string, bool>, ReuseRule> reuse;
    /// For a replay: the locator and hash of the entry for each place, from replay_place().
    std::optional<std::map<Digest, std::pair<std::int64_t, Digest>>> replayed;
    /// Those that the owner is to record with its postflight.
    std::vector<Doubt> doubts;
  } memory;
  /// Whether it has come to depend on another run since advice_on_resuming() last looked.
  std::atomic<bool> has_new_sources = false;
};

/// The id for a prefix or "last".
std::string resolve_run(Connection& connection, std::string_view run);
/// As resolve_run(), for a caller that will write: "last" is the last run that began in this ledger
/// and this worktree. A run that was merged in may be later only because its clock is ahead.
std::string resolve_own_run(Connection& connection, std::string_view run);
Event preflight_of(Connection& connection, const std::string& run);

/// The state of a run that may have been begun by any process. It has no lease yet.
std::shared_ptr<RunState> load_run(const std::shared_ptr<Database>& database, std::string_view run);

std::vector<Refusal> refusals_of(Connection& connection, const std::string& run);

[[noreturn]] void fail_lost_preflight(const std::string& run);

}  // namespace runlock
