#include "cache/lookup.hpp"

#include <utility>

namespace runlock {
namespace {

/// Asked apart, since ties are rare and each column read costs every lookup.
bool is_earlier(Connection& connection, std::int64_t entry, std::int64_t other) {
  return connection.run(
      "SELECT 1 FROM entries a, entries b"
      " WHERE a.id = ? AND b.id = ? AND (a.time, a.hash) < (b.time, b.hash)",
      entry, other);
}

}  // namespace

Standing standing_of(const RunState& reader, std::string_view writer, bool held,
                     std::int64_t vouched_at) {
  const bool own = writer == reader.id;
  if (held) return Standing::held;
  if (!own && vouched_at == 0) return Standing::quarantined;
  const CacheMode mode = reader.preflight.cache;
  const bool passed_over = mode == CacheMode::off || (mode == CacheMode::refresh && !own);
  return passed_over ? Standing::passed_over_by_mode : Standing::servable;
}

// Among the entries that may be served, the order is:
//   1. the run's own;
//   2. those vouched for before the run began: the latest refresh, then the earliest written;
//   3. those vouched for since, in the order in which that happened in this ledger.
// Nothing that arrives later can get ahead of an entry, so a run keeps being served the same one
// without having to record each key that it read.
Lookup look_up(Connection& connection, const RunState& run, const Slot& slot) {
  enum Column { closed, source, held, vouched, generation, id, is_json, cost, digest, value };
  static const std::string sql = with_served_rule(
      "SELECT reader.closed, e.run, e.held, CASE WHEN e.run != ?1 THEN {vouched_at} END,"
      "       e.generation, e.id, e.format = 'json', e.cost, e.value_digest, e.value"
      " FROM run_states reader LEFT JOIN entries e"
      "   ON e.locator = ?2 AND e.key = ?3 AND e.scope = ?4 AND e.replicate = ?5"
      " WHERE reader.id = ?1");
  Query rows = connection.query(sql, run.id, slot.locator(), Blob{slot.key.bytes()},
                                Blob{slot.scope.bytes()}, slot.replicate);

  Lookup found{.run_is_closed = true};
  std::pair<std::int64_t, std::int64_t> best;
  std::int64_t best_id = 0;
  while (rows.next()) {
    found.run_is_closed = rows.flag(closed);
    const std::string_view writer = rows.bytes(source);
    if (writer.empty()) break;
    const std::int64_t its_generation = rows.integer(generation);
    found.generation = std::max(found.generation, its_generation);
    const bool own = writer == run.id;
    const std::int64_t vouched_at = own ? 0 : rows.integer(vouched);
    if (standing_of(run, writer, rows.flag(held), vouched_at) != Standing::servable) continue;

    const decltype(best) rank{own ? 0 : std::max(vouched_at, run.preflight_seq), -its_generation};
    if (found.served &&
        (best < rank || (best == rank && is_earlier(connection, best_id, rows.integer(id)))))
      continue;
    const std::string_view bytes = rows.bytes(value);
    if (Digest::of(bytes) != rows.digest(digest)) continue;
    best = rank;
    best_id = rows.integer(id);
    found.served = {{std::string(bytes), rows.flag(is_json),
                     rows.is_null(cost) ? std::nullopt : std::optional(rows.real(cost))},
                    std::string(writer)};
  }
  return found;
}

}  // namespace runlock
