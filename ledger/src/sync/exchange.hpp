#pragma once

#include "runlock/ledger/shared_directory.hpp"
#include "sqlite/database.hpp"

namespace runlock {

/// One ledger's dealings with one shared directory.
struct Exchange {
  Database& database;
  fs::path directory;
  /// What the tables sync_files and sync_rows know the directory by.
  std::int64_t id = 0;
  SyncReport report;
};

/// Takes in these files, as far as it can. Returns false if one of them had been deleted.
bool take_in(Exchange& exchange, const std::vector<std::string>& names);

/// Adds one file with what the directory lacks, if it lacks anything.
void send(Exchange& exchange);

/// Rewrites the files that hold anything purged, unless the directory is known to have none.
void scrub(Exchange& exchange);
/// For a directory in which something purged has been seen.
void mark_for_scrubbing(Connection& connection, std::int64_t directory);

inline void mark_seen(Connection& connection, const Exchange& exchange, const std::string& name,
                      bool is_whole = true) {
  connection.run(
      "INSERT INTO sync_files VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET whole = whole OR ?3",
      exchange.id, name, is_whole);
}

}  // namespace runlock
