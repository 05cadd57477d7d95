#pragma once

#include <set>

#include "records/entries.hpp"
#include "records/events.hpp"
#include "records/tombstones.hpp"
#include "runlock/ledger/reports.hpp"

namespace runlock {

/// Takes rows of another ledger into this one, within one transaction. These are the rules of set
/// union, for `merge` and `sync` alike. Each add_ is for a row that the ledger lacks, and returns
/// its id.
class Intake {
 public:
  Intake(Connection& target, MergeReport& taken) : target_(target), taken_(taken) {}

  /// The ledger may have some of these already. They must come before the rows that they name.
  void add_tombstones(const Tombstones& tombstones);
  std::int64_t add_blob(std::string_view bytes);
  std::int64_t add_entry(const CacheEntry& entry);
  void add_request(const Digest& payload, std::string_view bytes);
  /// Throws if the event names what the ledger lacks.
  std::int64_t add_event(Event event, std::string_view text);

  /// Must come last. Throws unless each entry has its run, and each check its entries.
  void finish();

 private:
  Connection& target_;
  MergeReport& taken_;
  std::set<std::string> runs_with_new_entries_;
  /// The checks that arrived before some of the entries that they list.
  std::vector<std::int64_t> lacking_;
};

/// Whether a prune may list entries of this run, because it came after the run's start.
bool is_older_than_a_prune(Connection& connection, const std::string& run);

}  // namespace runlock
