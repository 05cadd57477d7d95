#pragma once

#include "runlock/ledger/run.hpp"
#include "sqlite/connection.hpp"

// A run's attribution has one definition: the column run_states.attribution, in schema/derived.sql.
// These calls read that column, as the SQL views do, and only put the reason for it into words.
namespace runlock {

Attribution parse_attribution(std::string_view name);
Attribution attribution_of(Connection& connection, const std::string& run);
/// The run's attribution and its reason, without findings.
Verdict verdict_on(Connection& connection, const std::string& run);
/// Each revoked run, with the reason in words. It takes one pass, however long the chains.
std::map<std::string, std::string> all_revocations(Connection& connection);

}  // namespace runlock
