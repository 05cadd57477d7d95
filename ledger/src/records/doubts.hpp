#pragma once

#include <string>
#include <vector>

#include "runlock/ledger/run.hpp"
#include "sqlite/connection.hpp"

// Whether a run can be relied on. doubts.cpp is the one home of that rule, and keeps its results in
// the table run_doubts, which every command and SQL read.

namespace runlock {

/// Works out a run's doubts again, and those of each run that rests on it.
void reassess(Connection& connection, const std::string& run);

/// At most one of each kind, the gravest first. A run with none is reliable.
std::vector<Doubt> doubts_of(Connection& connection, const std::string& run);

}  // namespace runlock
