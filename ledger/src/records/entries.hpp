#pragma once

#include <functional>
#include <optional>

#include "sqlite/connection.hpp"

namespace runlock {

/// Where an entry is found.
struct Slot {
  Digest payload;
  Digest key;
  Digest scope;
  std::int64_t replicate = 0;

  /// The payload in the high half, so `cache explain` finds all entries of one payload in the same
  /// index. It only narrows a search: matches are compared in full.
  [[nodiscard]] std::int64_t locator() const;
};

/// A row of `entries`. `value` is a view of the caller's bytes.
struct CacheEntry {
  std::string run;
  Slot slot;
  std::int64_t generation = 0;
  bool held = false;
  std::string step;
  std::string model;
  std::string format;
  std::optional<double> cost;
  std::string time;
  Digest value_digest;
  std::string_view value;
  /// What the table `requests` is to have for it, if anything. It is no part of the row or its
  /// hash.
  std::string request;

  /// The text that its hash covers.
  [[nodiscard]] std::string record() const;
  [[nodiscard]] Digest hash() const { return Digest::of(record()); }
};

/// The reverse of record(). Throws unless `value` is that entry's.
CacheEntry entry_from(std::string_view record, std::string_view value);

void insert_entry(Connection& connection, const CacheEntry& entry, bool merged);

/// Every entry, for read_entry(). The first columns are id, locator and hash.
extern const std::string_view select_entries;
/// Reads a row of select_entries. Throws ledger_damaged unless it has its digests.
CacheEntry read_entry(const Query& row);

/// A list of entries, as a check or a prune records it: 8 bytes of locator, big-endian, and 32 of
/// hash for each.
constexpr std::size_t listed_entry_bytes = 8 + Digest::size;
void add_to_list(std::string& list, std::int64_t locator, std::string_view hash);
void for_each_listed(std::string_view list, const std::function<void(std::int64_t, Blob)>& visit);
std::optional<std::int64_t> find_entry(Connection& connection, std::int64_t locator, Blob hash);

/// As find_entry(), for the entries of a list in turn. A check lists them in the order of their
/// rows, so the next row is tried before the index, whose pages would be asked for at random.
class EntryFinder {
 public:
  explicit EntryFinder(Connection& connection) : connection_(connection) {}
  std::optional<std::int64_t> find(std::int64_t locator, Blob hash);

 private:
  Connection& connection_;
  std::optional<std::int64_t> last_;
};

/// Lets `work` delete from `entries` or `blobs`, which their triggers otherwise forbid.
void delete_from(Connection& connection, const std::string& table,
                 const std::function<void()>& work);
/// Deletes entries, and each request that no other entry has.
void delete_entries(Connection& connection, const std::vector<std::int64_t>& ids);

double cost_of_entries(Connection& connection, const std::string& run);

/// Whether a prune lists an entry, and whether this ledger made that prune.
enum class Pruned { never, elsewhere, here };
Pruned how_pruned(Connection& connection, Blob hash);

/// Counts the entries of a list that the ledger does not hold, and that were neither pruned nor
/// purged.
std::size_t count_missing(Connection& connection, std::string_view list);

}  // namespace runlock
