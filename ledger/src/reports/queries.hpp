#pragma once

#include "processes/lease.hpp"
#include "runlock/ledger/reports.hpp"
#include "runlock/ledger/results.hpp"

namespace runlock {

class Connection;

/// The runs that match, newest first.
std::vector<RunRecord> select_runs(Connection& connection, const RunFilter& filter);
RunRecord run_record(Connection& connection, const std::string& run);

/// Scope to its use, by one run or by all. Runs that have not closed are counted from their files.
std::map<std::string, Usage> usage_by_scope(Connection& connection,
                                            const std::optional<std::string>& run);
std::vector<PopulationStats> population_stats(Connection& connection);

/// The releases by a person that a run's answers rest on, however indirectly.
std::vector<VouchRecord> vouches_under(Connection& connection, const std::string& run);
/// How many entries two sorted lists have in common.
std::size_t count_shared(const std::vector<std::int64_t>& one,
                         const std::vector<std::int64_t>& other);

/// An output of another run.
struct Rival {
  std::string run;
  std::string digest;
  std::uint64_t size_bytes = 0;
};
/// Of the runs that went on at the same time as `run`: those that claim the same content, and those
/// that ended first and left a shorter file at the same path, which may be its beginning.
std::vector<Rival> rivals_of(Connection& connection, const std::string& run,
                             const std::string& digest);
/// As Results::which(), except that it gives no path, and no reason for content that no run wrote.
Provenance judge_content(Connection& connection, const Digest& digest,
                         const DigestOfStart& digest_of_start, const ResultGate& gate);

/// What stands against a run, as a clause such as "exited with status 1"; empty if nothing does.
std::string objection_to(Connection& connection, const RunRecord& run, const ResultGate& gate = {});

/// As Results::stored_files().
std::map<std::string, std::string> stored_files_of(Connection& connection, const FrozenLock& lock);
/// What a run's own events and entries say of it. It lacks all that takes a search to find.
RunReport report_from_events(Connection& connection, const std::string& run);

/// A digest or the start of one, as typed, in the form in which digests are stored.
std::string digest_prefix(const std::string& typed);

}  // namespace runlock
