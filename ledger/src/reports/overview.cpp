// The data of the HTML report. Counts cover the whole ledger; lists are cut to a fixed size.
#include "events/clock.hpp"
#include "reports/queries.hpp"
#include "runlock/internal/evidence.hpp"
#include "runlock/internal/ledger_internals.hpp"
#include "runs/attribution.hpp"
#include "runs/run_state.hpp"

namespace runlock {
namespace {

constexpr int timeline_bins = 60;
constexpr int most_lanes = 24;
constexpr int most_files = 12;
constexpr int most_findings_of_a_run = 20;
constexpr std::size_t most_populations = 50;

/// For the most recent instrument versions, the runs of each attribution in each slice of time.
Json timeline(Connection& c) {
  const std::int64_t first = c.integer("SELECT min(tick) FROM run_states");
  const std::int64_t span = c.integer("SELECT max(tick) FROM run_states") - first + 1;
  std::map<std::pair<std::string, std::string>, Json::Array> cells;
  Query counts = c.query(
      "SELECT instrument, version, (tick - ?) * ? / ? AS bin, attribution, count(*)"
      " FROM run_locks JOIN run_states ON id = run GROUP BY 1, 2, 3, 4",
      first, timeline_bins, span);
  while (counts.next()) {
    cells[{counts.text(0), counts.text(1)}].emplace_back(
        Json::Array{counts.integer(2), counts.text(3), counts.integer(4)});
  }
  Json::Array lanes = c.query(
                           "SELECT instrument, version FROM run_locks JOIN run_states ON id = run"
                           " GROUP BY 1, 2 ORDER BY max(tick) DESC LIMIT ?",
                           most_lanes)
                          .rows();
  for (Json& lane : lanes) {
    lane.object()["cells"] = cells.at({lane["instrument"].string(), lane["version"].string()});
  }
  return Json::Object{{"from", time_text(first)},
                      {"to", time_text(first + span)},
                      {"bins", timeline_bins},
                      {"lanes", lanes},
                      {"all_lanes", cells.size()}};
}

Json runs_with_findings(Connection& c, std::size_t most) {
  const std::vector<RunRecord> records = select_runs(c, {.limit = most});
  Json runs = to_json(records);
  for (std::size_t i = 0; i < records.size(); ++i) {
    const std::string& id = records[i].id;
    runs.array()[i].object().insert(
        {{"reason", verdict_on(c, id).reason},
         {"all_findings", c.integer("SELECT count(*) FROM run_findings WHERE run = ?", id)},
         {"findings",
          c.query("SELECT phase, kind, advisory, coalesce(dimension, path, instrument) AS subject,"
                  "       expected, observed, detail FROM run_findings"
                  " WHERE run = ? ORDER BY advisory, event, position LIMIT ?",
                  id, most_findings_of_a_run)
              .rows()}});
  }
  return runs;
}

}  // namespace

Json LedgerInternals::overview(const Ledger& ledger, std::size_t most_runs) {
  Json::Object data{{"made", time_text(now())}, {"guarantees", to_json(all_guarantees())}};
  ledger.database_->read([&](Connection& c) {
    Json::Object totals;
    for (Query rows = c.query("SELECT attribution, count(*) FROM run_states GROUP BY 1");
         rows.next();) {
      totals[rows.text(0)] = rows.integer(1);
    }
    data["totals"] = totals;
    data["timeline"] = timeline(c);
    data["drift"] = c.query(
                         "SELECT path, count(DISTINCT run) AS runs, count(*) OVER () AS all_paths"
                         " FROM run_findings WHERE path IS NOT NULL"
                         "   AND kind IN ('drift', 'missing', 'untracked', 'extractor-failed')"
                         " GROUP BY path ORDER BY runs DESC, path LIMIT ?",
                         most_files)
                        .rows();
    std::vector<PopulationStats> populations = population_stats(c);
    data["all_populations"] = populations.size();
    populations.resize(std::min(populations.size(), most_populations));
    data["populations"] = to_json(populations);
    data["runs"] = runs_with_findings(c, most_runs);
  });
  return data;
}

}  // namespace runlock
