// Why a lookup misses.
#include <algorithm>

#include "cache/lookup.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/ledger.hpp"

namespace runlock {
namespace {

/// Why an entry is not served, whatever is asked for; empty when it can be.
std::string why_withheld(Connection& c, const Json& entry, const RunState& reader) {
  const std::string& writer = entry["run"].string();
  const std::string name = writer.substr(0, 12);
  if (entry["held"].integer() != 0) {
    return fmt::format("quarantined: it came from a batch of run {} that failed a check", name);
  }
  if (writer != reader.id && (entry["vouched"].is_null() || entry["revoked"].integer() != 0)) {
    const Verdict verdict = verdict_on(c, writer);
    return fmt::format(
        "quarantined by run {}, which is {}: {}", name, name_of(verdict.attribution),
        verdict.attribution == Attribution::valid ? "no check covered this entry" : verdict.reason);
  }
  Query stored = c.query("SELECT value_digest, value FROM entries WHERE id = ?", entry["id"]);
  const bool whole = stored.next() && Digest::of(stored.bytes(1)) == stored.digest(0);
  return whole ? "" : "damaged: the stored value does not have its digest";
}

/// The coordinates in which an entry of the same payload differs from what was asked for.
Json::Object differences(const Json& entry, const Measurement& wanted,
                         const Population& population) {
  Json::Object differs;
  const auto compare = [&](const char* name, const Json& asked) {
    if (entry[name] != asked)
      differs[name] = Json::Object{{"asked", asked}, {"stored", entry[name]}};
  };
  compare("step", wanted.step);
  compare("model", wanted.model);
  compare("replicate", wanted.replicate);
  compare("instrument", population.instrument);
  if (!differs.contains("instrument")) compare("version", population.version);
  // Another instrument or version has another scope as a matter of course.
  if (!differs.contains("instrument") && !differs.contains("version")) {
    compare("scope", population.scope.str());
  }
  return differs;
}

std::string sentence(const Json& candidate) {
  std::vector<std::string> parts;
  for (const auto& [name, values] : candidate["differs"].object()) {
    parts.push_back(fmt::format("another {}: {} is stored, {} was asked for", name,
                                values["stored"].dump(), values["asked"].dump()));
  }
  if (!candidate["withheld"].is_null()) parts.push_back(candidate["withheld"].string());
  return join(parts, "; ");
}

Json::Array nearest_entries(Connection& c, const RunState& run, const Measurement& measurement) {
  constexpr std::size_t most = 10;
  const auto [lock, slot] = run.place(measurement);
  const std::int64_t first = slot.locator() & ~std::int64_t{0xffffffff};
  Query rows = c.query(
      "SELECT e.id, e.run, e.step, e.model, e.replicate, e.held, l.instrument, l.version, l.scope,"
      "       k.vouched, r.revoked"
      " FROM entries e JOIN run_states r ON r.id = e.run"
      " JOIN run_locks l ON l.run = e.run AND l.scope = 'sha256:' || lower(hex(e.scope))"
      " LEFT JOIN entry_checks k ON k.entry = e.id"
      " WHERE e.locator BETWEEN ? AND ? AND e.payload = ? ORDER BY e.id DESC",
      first, first + 0xffffffff, slot.payload);
  std::multimap<std::size_t, std::pair<Json, Json::Object>> nearest;
  while (rows.next()) {
    const Json entry = rows.row();
    const Json::Object differs = differences(entry, measurement, run.populations[lock]);
    nearest.emplace(differs.size(), std::pair(entry, differs));
    if (nearest.size() > most) nearest.erase(std::prev(nearest.end()));
  }
  Json::Array out;
  for (const auto& [distance, found] : nearest) {
    const std::string withheld = why_withheld(c, found.first, run);
    Json& candidate =
        out.emplace_back(Json::Object{{"run", found.first["run"]},
                                      {"differs", found.second},
                                      {"withheld", withheld.empty() ? Json() : withheld}});
    candidate.object()["reason"] = sentence(candidate);
  }
  return out;
}

}  // namespace

Json Ledger::explain(std::string_view run, const Measurement& measurement) const {
  const auto state = load_run(database_, run);
  if (state->refused) state->fail_closed();
  const Slot slot = state->place(measurement).second;
  std::optional<Served> served;
  Json::Array nearest;
  database_->read([&](Connection& c) {
    served = look_up(c, *state, slot).served;
    if (!served) nearest = nearest_entries(c, *state, measurement);
  });
  std::string reason = served            ? "served from run " + served->source.substr(0, 12)
                       : nearest.empty() ? "no entry has this payload"
                                         : nearest[0]["reason"].string();
  if (reason.empty()) reason = fmt::format("the run has --cache {}", name_of(state->mode));
  return Json::Object{{"hit", served.has_value()},
                      {"reason", reason},
                      {"key", slot.key.str()},
                      {"scope", slot.scope.str()},
                      {"payload_digest", slot.payload.str()},
                      {"source", served ? Json(served->source) : Json()},
                      {"nearest", nearest}};
}

}  // namespace runlock
