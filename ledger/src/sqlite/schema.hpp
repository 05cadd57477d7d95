#pragma once

#include <optional>
#include <span>

#include "sqlite/connection.hpp"

namespace runlock {

using Migrations = std::span<const std::string_view>;

/// The files of migrations/, in order. A ledger's user_version counts those it has had.
Migrations released_migrations();

/// Whether the ledger lacks some of `migrations`. Refuses one that has had more.
bool needs_migration(Connection& connection, Migrations migrations);
/// Applies what it lacks and rebuilds, inside the caller's transaction, so an upgrade is whole or
/// has not happened.
void migrate(Connection& connection, Migrations migrations);

/// Lets a ledger of an older format be read as it is: makes an empty temporary table for each
/// derived table that it lacks.
void stand_in_for_missing_tables(Connection& connection);
bool has_table(Connection& connection, const std::string& name);

/// `sql` with the rule of schema/served.sql in place of each {vouched_at}.
std::string with_served_rule(std::string_view sql);

/// The text of a view's query, which also works in a ledger that is too old to have the view.
std::string query_of_view(std::string_view name);
/// The run that a bundle is of; nothing in an ordinary ledger.
std::optional<std::string> bundled_run(Connection& connection);

std::vector<std::string> derived_tables();
/// Drops the derived tables and the views, and makes them again, empty.
void reset_derived(Connection& connection);
/// Makes empty temporary tables that hide the derived ones from this connection.
void shadow_derived(Connection& connection);

}  // namespace runlock
