#pragma once

#include "processes/lease.hpp"
#include "records/entries.hpp"
#include "records/events.hpp"
#include "runlock/ledger/run.hpp"
#include "runs/served_list.hpp"
#include "sqlite/database.hpp"

namespace runlock {

/// One lock of a run, as far as the cache needs it.
struct Population {
  std::string instrument;
  std::string version;
  Digest scope;
};

/// The flags among a run's counters. The rest are for advice on reuse, by a hash of the step.
enum RunFlag : unsigned { lost_a_serving, told_of_resume, replayed_unservable, first_step_flag };

/// A run as its preflight recorded it, with the files that its processes share.
struct BegunRun {
  BegunRun(std::shared_ptr<Database> ledger, const Event& event);

  /// The position of the lock that a measurement is under, and the slot of its entry.
  [[nodiscard]] std::pair<std::size_t, Slot> place(const Measurement& measurement) const;
  [[nodiscard]] std::size_t position_of(const Digest& scope) const;
  /// The key of a measurement under some version, in this run's trial.
  [[nodiscard]] Digest key_for(std::string_view step, std::string_view version,
                               std::string_view model, const Digest& payload) const;
  /// Throws unless the run can still record things.
  void require_open(Connection& connection) const;
  [[noreturn]] void fail_closed() const;
  /// Records a refusal inside the caller's transaction, unless the run has the same one already.
  void record_refusal(Connection& connection, const Refusal& refusal) const;

  std::shared_ptr<Database> database;
  std::string id;
  std::int64_t preflight_seq;
  PreflightEvent preflight;
  std::vector<Population> populations;
  /// Null in a run that was loaded only to be read.
  std::unique_ptr<SharedRunFile> shared;
  ServedList served;
};

/// The id for a prefix or "last".
std::string resolve_run(Connection& connection, std::string_view run);
/// As resolve_run(), for a caller that will write: "last" is the last run that began in this ledger
/// and this worktree. A run that was merged in may be later only because its clock is ahead.
std::string resolve_own_run(Connection& connection, std::string_view run);
Event preflight_of(Connection& connection, const std::string& run);

/// A run that any process may have begun, as a BegunRun or as a type that adds to that.
template <typename Loaded = BegunRun>
std::shared_ptr<Loaded> load_run(const std::shared_ptr<Database>& database, std::string_view run) {
  Event preflight;
  database->read([&](Connection& c) { preflight = preflight_of(c, resolve_run(c, run)); });
  return std::make_shared<Loaded>(database, preflight);
}

std::vector<Refusal> refusals_of(Connection& connection, const std::string& run);

[[noreturn]] void fail_lost_preflight(const std::string& run);

}  // namespace runlock
