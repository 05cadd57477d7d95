#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "sqlite/database.hpp"

// A tombstone is the digest of a cache entry, a request or a stored file that was purged. The table
// `purged` only grows, and ledgers exchange it before all else. In a list of tombstones, each is
// written as an entry is in a list of entries.

namespace runlock {

/// Each digest with its locator, which is 0 except for a cache entry.
using Tombstones = std::map<Digest, std::int64_t>;

bool is_purged(Connection& connection, const Digest& digest);
/// For a blob, whose digest is text.
bool is_purged(Connection& connection, const std::string& digest);

/// Those of the ledger whose ids are in a range.
Tombstones tombstones_in(Connection& connection, std::int64_t first = 0,
                         std::int64_t last = INT64_MAX);

std::string list_of(const Tombstones& tombstones);
void add_listed(Tombstones& tombstones, std::string_view list);

/// Records tombstones and deletes what they name, in the caller's transaction.
void bury(Connection& connection, const Tombstones& tombstones);

/// Deleted rows linger in free pages and in the write-ahead log. After a purge this rewrites the
/// file without them. It returns false if a reader is in the way, and then tries again next time.
bool wipe_buried(Database& database);

}  // namespace runlock
