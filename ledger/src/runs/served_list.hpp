#pragma once

#include <runlock/core/digest.hpp>
#include <runlock/internal/file.hpp>
#include <unordered_set>

#include "events/events.hpp"
#include "sqlite/fork_guard.hpp"

namespace runlock {

/// The file LEDGER-runs/ID.served, to which each process of a run appends the entries that it is
/// served. That costs a hit no transaction and loses nothing to a kill. Each check moves what is
/// new in it into the ledger.
class ServedList {
 public:
  ServedList() : guard_({}, {}) {}

  /// Takes a list of entries, and returns false if they could not be listed.
  bool add(const fs::path& ledger, const std::string& run, std::string_view list);
  void close();

 private:
  Descriptor file_;
  /// The start of the hash of each entry that this process has listed.
  std::unordered_set<std::uint64_t> listed_;
  ForkGuard guard_;
};

void create_served_list(const fs::path& ledger, const std::string& run);
/// What the file has after its first `skipped` entries; nothing if there is no such file here.
std::optional<std::string> read_served_list(const fs::path& ledger, const std::string& run,
                                            std::int64_t skipped);

/// The ids of the entries that a run was served, as far as the ledger has them.
struct ServedEntries {
  std::vector<std::int64_t> ids;
  /// Whether a postflight says that the run's lists lack nothing.
  bool is_complete = false;
  /// How many of those listed have been pruned.
  std::size_t missing = 0;
};
ServedEntries entries_served_to(Connection& connection, const std::string& run);
/// Those, and the ones that it wrote and that are not held, sorted.
std::vector<std::int64_t> answers_of(Connection& connection, const std::string& run);

}  // namespace runlock
