#pragma once

#include "cache/entries.hpp"
#include "runs/run_state.hpp"

namespace runlock {

/// An entry but for its generation. Hashing happens here, before the write lock is taken.
CacheEntry entry_for(const RunState& run, const Measurement& measurement, const Value& value);
std::vector<CacheEntry> entries_for(const RunState& run, const Cache::Items& items);

/// Whether the entry was stored, in the caller's transaction. The first write wins.
bool store(Connection& c, RunState& run, const Measurement& measurement, CacheEntry& entry);
/// As above, in a transaction of its own.
bool store(RunState& run, const Measurement& measurement, const Value& value, bool held = false);

}  // namespace runlock
