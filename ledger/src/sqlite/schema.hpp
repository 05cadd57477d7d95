#pragma once

#include <optional>
#include <span>

#include "sqlite/connection.hpp"

namespace runlock {

/// How to bring a ledger up to date.
struct Migrations {
  /// In order. A ledger's user_version counts those that it has had.
  std::span<const std::string_view> scripts;
  /// Fills the derived tables, which each migration leaves empty.
  void (*derive_all)(Connection& connection);
};

/// The files of migrations/.
std::span<const std::string_view> released_migrations();

/// Whether the ledger lacks some of `migrations`. Refuses one that has had more.
bool needs_migration(Connection& connection, Migrations migrations);
/// Applies what it lacks and rebuilds, inside the caller's transaction, so an upgrade is whole or
/// has not happened.
void migrate(Connection& connection, Migrations migrations);

/// Lets a ledger of an older format be read without being changed. This connection gets temporary
/// tables and views, which hold what a migration would give.
void migrate_in_memory(Connection& connection, Migrations migrations);
/// The part of that which makes empty temporary tables for those that later migrations add.
void stand_in_for_new_tables(Connection& connection, Migrations migrations);

/// `sql` with the rule of schema/served.sql in place of each {vouched_at}. {lock_of_entry} becomes
/// the table and condition that join the entry `e` to the lock `l` under which it was stored.
std::string with_shared_rules(std::string_view sql);

/// The run that a bundle is of; nothing in an ordinary ledger.
std::optional<std::string> bundled_run(Connection& connection);

std::vector<std::string> derived_tables();
/// Drops the derived tables and the views, and makes them again, empty.
void reset_derived(Connection& connection);
/// Makes empty temporary tables that hide the derived ones from this connection.
void shadow_derived(Connection& connection);

}  // namespace runlock
