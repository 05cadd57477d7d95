#pragma once

#include "records/events.hpp"
#include "sqlite/schema.hpp"

namespace runlock {

/// Brings the derived tables up to date with one event. Appending, merging and rebuilding all use
/// it. Given that causes come before their effects, the order of events changes no verdict.
/// Returns whether the ledger holds every entry that the event lists.
bool derive(Connection& connection, const Event& event);
/// derive() for every event, into empty tables.
void derive_all(Connection& connection);

/// The list of entries that a checkpoint, a postflight or a vouch commits to; empty for other
/// events.
std::string entries_listed_by(Connection& connection, const Event& event);
/// The part of derive() that marks those entries. A merge repeats it when more of them arrive.
bool mark_checked_entries(Connection& connection, const Event& event);

/// A run and all that its entries reached, however indirectly; the run itself is first.
std::vector<std::string> runs_reached_from(Connection& connection, const std::string& run);

/// The migrations of this release, with derive_all().
Migrations current_migrations();

}  // namespace runlock
