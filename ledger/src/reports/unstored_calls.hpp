#pragma once

#include "runlock/internal/call_records.hpp"
#include "sqlite/connection.hpp"

namespace runlock {

/// In their order, and without their requests.
std::vector<UnstoredCall> unstored_calls_of(Connection& connection, const std::string& run);

}  // namespace runlock
