#pragma once

#include "runlock/ledger/ledger.hpp"
#include "runs/run_files.hpp"

namespace runlock {

class Connection;

/// The runs that match, newest first, each as `runlock runs --json` prints it.
Json::Array select_runs(Connection& connection, const RunFilter& filter);
Json run_record(Connection& connection, const std::string& run);

/// Scope to its use, by one run or by all. Runs that have not closed are counted from their files.
std::map<std::string, Usage> usage_by_scope(Connection& connection,
                                            const std::optional<std::string>& run);
Json::Array population_stats(Connection& connection);

/// A digest or the start of one, as typed, in the form in which digests are stored.
std::string digest_prefix(const std::string& typed);

}  // namespace runlock
