// One run's story, and two runs side by side.
#include <algorithm>

#include "reports/queries.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runlock/internal/text.hpp"
#include "runs/run_state.hpp"

namespace runlock {
namespace {

std::string why_failed(Connection& c, const std::string& run) {
  Query first = c.query(
      "SELECT phase, kind, coalesce(dimension, path, instrument, '') FROM run_findings"
      " WHERE run = ? AND NOT advisory AND phase != 'batch' ORDER BY event, position",
      run);
  if (!first.next()) return "a check failed";
  return fmt::format("{} {} failed ({})", first.bytes(0) == "checkpoint" ? "a" : "the",
                     first.bytes(0), trim(fmt::format("{} {}", first.bytes(1), first.bytes(2))));
}

std::string why_revoked(Connection& c, const std::string& run) {
  Query revocation = c.query(
      "WITH RECURSIVE upstream (id) AS ("
      "  SELECT ? UNION"
      "  SELECT source FROM upstream JOIN run_sources ON run = upstream.id"
      "  JOIN run_states r ON r.id = source AND r.revoked)"
      "SELECT seq, hash, json FROM upstream CROSS JOIN run_events ON run = id"
      " JOIN events ON seq = event WHERE json_extract(json, '$.kind') = 'revoke'",
      run);
  if (!revocation.next()) return "it was revoked";
  const Event event = read_event(revocation);
  const std::string& origin = event.envelope["run"].string();
  const std::string& reason = event.body()["reason"].string();
  if (origin == run) return "it was revoked: " + reason;
  return fmt::format("entries of run {} reached it, and that run was revoked: {}",
                     origin.substr(0, 12), reason);
}

Json::Object with_time(const Event& event, std::initializer_list<const char*> fields) {
  Json::Object out{{"time", event.envelope["time"]}};
  for (const char* field : fields) out[field] = event.body()[field];
  return out;
}

/// Pairs each unit's end with its start.
void add_unit(Json::Array& units, const Event& event) {
  const Json& body = event.body();
  if (event.kind() == "unit-start") {
    Json::Object unit = body.object();
    unit.insert(
        {{"started", event.envelope["time"]}, {"ended", {}}, {"exit_code", {}}, {"signal", {}}});
    units.emplace_back(std::move(unit));
    return;
  }
  const auto started = std::find_if(units.rbegin(), units.rend(), [&](const Json& unit) {
    return unit["pack"] == body["pack"] && unit["replicate"] == body["replicate"];
  });
  if (started == units.rend()) return;
  started->object()["ended"] = event.envelope["time"];
  for (const char* field : {"exit_code", "signal"}) started->object()[field] = body[field];
}

void add_events(Json::Object& story, const std::vector<Event>& events) {
  story["postflight"] = Json();
  for (const char* list : {"checkpoints", "batches", "revocations", "units"})
    story[list] = Json::Array();
  for (const Event& event : events) {
    const std::string& kind = event.kind();
    if (kind == "preflight") {
      story[kind] = with_time(event, {"pass", "findings"});
      for (const char* field : {"command", "strict", "custody"}) story[field] = event.body()[field];
    } else if (kind == "postflight" && story[kind].is_null()) {
      story[kind] = with_time(event, {"pass", "findings", "late", "exception"});
    } else if (kind == "checkpoint" || kind == "postflight") {
      story["checkpoints"].array().emplace_back(with_time(event, {"pass", "findings"}));
    } else if (kind == "batch") {
      story["batches"].array().emplace_back(
          with_time(event, {"worker", "pass", "findings", "results"}));
    } else if (kind == "revoke") {
      story["revocations"].array().emplace_back(with_time(event, {"reason"}));
    } else if (kind.starts_with("unit-")) {
      add_unit(story["units"].array(), event);
    }
  }
}

Json column_of(Query rows) {
  Json::Array values;
  while (rows.next()) values.emplace_back(rows.text(0));
  return values;
}

Json cache_use(Connection& c, const std::string& run, const Json& preflight) {
  Json use = c.query(
                  "SELECT count(*) AS written, count(vouched) FILTER (WHERE NOT held) AS vouched"
                  " FROM entries LEFT JOIN entry_checks ON entry = id WHERE run = ?",
                  run)
                 .rows()[0];
  Usage all;
  for (const auto& [scope, used] : usage_by_scope(c, run)) {
    all = {all.hits + used.hits, all.misses + used.misses, all.saved + used.saved};
  }
  use.object().insert(
      {{"mode", preflight["cache"]},
       {"hits", all.hits},
       {"misses", all.misses},
       {"saved", all.saved},
       {"served_by",
        column_of(c.query("SELECT source FROM run_sources WHERE run = ? ORDER BY 1", run))},
       {"served_to",
        column_of(c.query("SELECT run FROM run_sources WHERE source = ? ORDER BY 1", run))}});
  return use;
}

Json anchors_of(Connection& c, const std::string& run) {
  Json::Array anchors;
  Query rows = c.query(
      "SELECT seq, hash, json FROM run_locks JOIN anchor_log USING (digest)"
      " JOIN events ON seq = event WHERE run = ? ORDER BY seq",
      run);
  while (rows.next()) {
    const Event event = read_event(rows);
    anchors.emplace_back(event.body()).object()["recorded"] = event.envelope["time"];
  }
  return anchors;
}

FrozenLock stored_lock(Connection& c, const Json& lock) {
  return restore_lock(read_blob(c, lock["digest"].string()), lock["digest"].string(), "/");
}

/// The guarantees that apply to a run, and the packs of its plan.
void add_locks(Json::Object& story, Connection& c, const Json& preflight) {
  std::vector<FrozenLock> locks;
  story["plan"] = Json();
  for (const Json& lock : preflight["locks"].array()) {
    if (lock["digest"].is_null()) continue;
    const FrozenLock& stored = locks.emplace_back(stored_lock(c, lock));
    if (stored.plan) story["plan"] = Json::parse(stored.document);
  }
  const Json::Array of_locks =
      limits_of_pass(locks, {.binary = preflight["binary"].is_null() ? "" : "given"}).array();
  const Json& use = story["cache"];
  const Json all = all_guarantees();
  Json::Array limits;
  std::ranges::copy_if(all.array(), std::back_inserter(limits), [&](const Json& row) {
    const std::string& evidence = row["evidence"].string();
    if (evidence == "Anchor") return !story["anchors"].array().empty();
    if (evidence == "Population key") return use["hits"].integer() + use["written"].integer() > 0;
    return evidence == "Lock digest on a run" || evidence == "Preflight and postflight" ||
           std::ranges::count(of_locks, row) != 0;
  });
  story["limits"] = std::move(limits);
}

std::map<std::string, Json> locks_by_name(const Json& record) {
  std::map<std::string, Json> locks;
  for (const Json& lock : record["locks"].array()) locks[lock["instrument"].string()] = lock;
  return locks;
}

Json lock_changes(Connection& c, const Json& a, const Json& b) {
  if (a["digest"].is_null() || b["digest"].is_null()) return Json::Array();
  const FrozenLock before = stored_lock(c, a);
  const FrozenLock after = stored_lock(c, b);
  if (before.lock && after.lock) return to_json(diff_locks(*before.lock, *after.lock));
  if (before.plan && after.plan) return to_json(diff_locks(*before.plan, *after.plan));
  return Json::Array();
}

}  // namespace

Verdict verdict_on(Connection& connection, const std::string& run) {
  Query row = connection.query(
      "SELECT passed, failed, revoked, proven, closed FROM run_states WHERE id = ?", run);
  if (!row.next()) fail(ErrorCode::not_found, "the ledger has no run {}", printable(run));
  if (!row.flag(0))
    return {{}, Attribution::refused, why_failed(connection, run) + "; nothing ran"};
  if (row.flag(1)) return {{}, Attribution::invalid, why_failed(connection, run)};
  if (row.flag(2)) return {{}, Attribution::invalid, why_revoked(connection, run)};
  if (row.flag(3)) return {{}, Attribution::valid, "every check passed"};
  return {{},
          Attribution::unproven,
          row.flag(4) ? "its postflight was late, and files had been touched since its preflight"
                      : "it has no postflight yet"};
}

Json Ledger::show(std::string_view run) const {
  Json::Object story;
  database_->read([&](Connection& c) {
    const std::string id = resolve_run(c, run);
    story = run_record(c, id).object();
    story["reason"] = verdict_on(c, id).reason;
    const std::vector<Event> events = events_of(c, id);
    if (events.empty() || events[0].kind() != "preflight") {
      fail(ErrorCode::ledger_damaged, "run {} has lost its preflight; run `runlock audit`", id);
    }
    add_events(story, events);
    story["cache"] = cache_use(c, id, events[0].body());
    story["anchors"] = anchors_of(c, id);
    add_locks(story, c, events[0].body());
  });
  return story;
}

Json Ledger::compare(std::string_view a, std::string_view b) const {
  Json::Array runs;
  Json::Array differences;
  const auto differ = [&](const std::string& reason, const Json& changes = Json::Array()) {
    differences.emplace_back(Json::Object{{"reason", reason}, {"changes", changes}});
  };
  database_->read([&](Connection& c) {
    for (const std::string_view run : {a, b}) {
      const std::string id = resolve_run(c, run);
      runs.push_back(run_record(c, id));
      const Verdict verdict = verdict_on(c, id);
      if (verdict.attribution == Attribution::valid) continue;
      differ(fmt::format("run {} is {}: {}", id.substr(0, 12), name_of(verdict.attribution),
                         verdict.reason));
    }
    const std::array locks{locks_by_name(runs[0]), locks_by_name(runs[1])};
    for (std::size_t side = 0; side < 2; ++side) {
      for (const auto& [name, lock] : locks.at(side)) {
        const auto other = locks.at(1 - side).find(name);
        if (other == locks.at(1 - side).end()) {
          differ(fmt::format("only run {} was checked against {}",
                             runs[side]["id"].string().substr(0, 12), name));
        } else if (side == 0 && lock["digest"] != other->second["digest"]) {
          differ(fmt::format("the locks of {} differ ({} and {})", name, lock["version"].string(),
                             other->second["version"].string()),
                 lock_changes(c, lock, other->second));
        }
      }
    }
  });
  return Json::Object{
      {"comparable", differences.empty()}, {"runs", runs}, {"differences", differences}};
}

}  // namespace runlock
