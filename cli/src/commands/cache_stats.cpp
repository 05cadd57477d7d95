#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int cache_stats(const Arguments& arguments) {
  const std::optional<Ledger> ledger = ledger_if_any(arguments);
  const auto stats = ledger ? Reports(*ledger).cache_stats() : std::vector<PopulationStats>();
  Table table{{"INSTRUMENT", "VERSION", "SCOPE", "ENTRIES", "QUARANTINED", "SIZE", "HITS", "MISSES",
               "SAVED"}};
  for (const PopulationStats& row : stats) {
    table.push_back({cell(row.instrument), cell(row.version), brief_id(row.scope),
                     cell(row.entries), cell(row.quarantined), size_text(row.bytes), cell(row.hits),
                     cell(row.misses), cell(row.saved)});
  }
  if (arguments.has("--json")) {
    print_json(to_json(stats));
  } else {
    print("{}", table.size() == 1 ? "the cache has not been used\n" : columns(table));
  }
  return status::success;
}

}  // namespace

Command cache_stats_command() {
  return {"cache stats",
          "Count entries, hits and the cost saved, by population",
          "",
          "runlock cache stats",
          ledger_option() + json_option(),
          cache_stats};
}

}  // namespace runlock::cli
