#include "sqlite/schema.hpp"

#include <embedded/derived.hpp>
#include <embedded/migrations.hpp>

#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr std::string_view table_sql = embedded::derived[0];
constexpr std::string_view view_sql = embedded::derived[1];

std::vector<std::string> names_after(std::string_view sql, std::string_view keywords) {
  std::vector<std::string> names;
  for (std::string_view line : split(sql, '\n')) {
    if (!line.starts_with(keywords)) continue;
    line.remove_prefix(keywords.size());
    names.emplace_back(line.substr(0, line.find(' ')));
  }
  return names;
}

}  // namespace

namespace {

/// The same statements, making temporary tables and views.
std::string as_temporary(std::string_view statements) {
  std::string sql;
  for (const std::string_view line : split(statements, '\n')) {
    const bool creates = line.starts_with("CREATE TABLE ") || line.starts_with("CREATE VIEW ");
    sql += creates ? fmt::format("CREATE TEMP{}\n", line.substr(6)) : fmt::format("{}\n", line);
  }
  return sql;
}

}  // namespace

std::span<const std::string_view> released_migrations() { return embedded::migrations; }

bool needs_migration(Connection& connection, Migrations migrations) {
  const std::int64_t version = connection.integer("PRAGMA user_version");
  if (version < 0 || std::cmp_greater(version, migrations.scripts.size())) {
    connection.leave_untouched();
    fail(ErrorCode::ledger_refused,
         "the ledger {} has format {}, and this runlock knows formats up to {}. It was left "
         "untouched; upgrade runlock",
         shown_path(connection.path()), version, migrations.scripts.size());
  }
  return std::cmp_less(version, migrations.scripts.size());
}

void migrate(Connection& connection, Migrations migrations) {
  if (!needs_migration(connection, migrations)) return;  // Another process got there first.
  for (const std::string_view sql :
       migrations.scripts.subspan(connection.integer("PRAGMA user_version"))) {
    connection.script(std::string(sql));
  }
  connection.script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                application_id, migrations.scripts.size()));
  reset_derived(connection);
  migrations.derive_all(connection);
}

std::string with_shared_rules(std::string_view sql) {
  const auto without_comment = [](std::string_view text) {
    return text.substr(text.find("\n(") + 1);
  };
  return fmt::format(
      fmt::runtime(sql), fmt::arg("vouched_at", without_comment(embedded::derived[2])),
      fmt::arg("text_of_request", without_comment(embedded::derived[3])),
      fmt::arg("lock_of_entry",
               "run_locks l ON l.run = e.run AND l.scope = 'sha256:' || lower(hex(e.scope))"));
}

std::vector<std::string> derived_tables() { return names_after(table_sql, "CREATE TABLE "); }

void reset_derived(Connection& connection) {
  for (const std::string& view : names_after(view_sql, "CREATE VIEW ")) {
    connection.script("DROP VIEW IF EXISTS " + view);
  }
  for (const std::string& table : derived_tables()) {
    connection.script("DROP TABLE IF EXISTS " + table);
  }
  connection.script(fmt::format("{}{}", table_sql, with_shared_rules(view_sql)));
}

void stand_in_for_new_tables(Connection& connection, Migrations migrations) {
  for (const std::string_view sql :
       migrations.scripts.subspan(connection.integer("PRAGMA user_version"))) {
    connection.script(as_temporary(sql));
  }
}

void migrate_in_memory(Connection& connection, Migrations migrations) {
  stand_in_for_new_tables(connection, migrations);
  shadow_derived(connection);
  connection.script(as_temporary(with_shared_rules(view_sql)));
  migrations.derive_all(connection);
}

std::optional<std::string> bundled_run(Connection& connection) {
  if (!connection.run("SELECT 1 FROM main.sqlite_master WHERE name = 'bundled'"))
    return std::nullopt;
  Query row = connection.query("SELECT run FROM bundled");
  return row.next() ? std::optional(row.text(0)) : std::nullopt;
}

void shadow_derived(Connection& connection) { connection.script(as_temporary(table_sql)); }

}  // namespace runlock
