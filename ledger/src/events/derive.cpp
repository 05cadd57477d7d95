#include "events/derive.hpp"

#include <algorithm>
#include <array>

#include "cache/entries.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

void know_lock(Connection& c, const Json& lock, const Event& event) {
  c.run(
      "INSERT INTO known_locks VALUES (?, ?, ?, ?, ?)"
      " ON CONFLICT (digest) DO UPDATE SET tick = max(tick, excluded.tick)",
      lock["digest"].string(), lock["instrument"].string(), lock["version"].string(),
      lock["scope"].string(), event.envelope["tick"].integer());
}

void add_findings(Connection& c, const Event& event) {
  std::size_t position = 0;
  for (const Json& f : event.body()["findings"].array()) {
    c.run("INSERT INTO run_findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
          event.envelope["run"], event.seq, position++, event.kind(), f["kind"].string(),
          f["advisory"].boolean(), f["instrument"], f["path"], f["role"], f["dimension"],
          f["expected"], f["observed"], f["detail"]);
  }
}

void spread_revocation(Connection& c, const Json& from) {
  c.run(
      "WITH RECURSIVE reached (id) AS ("
      "  SELECT ? UNION SELECT run FROM run_sources JOIN reached ON source = id)"
      "UPDATE run_states SET revoked = 1 WHERE id IN reached",
      from);
}

void on_freeze(Connection& c, const Event& event) {
  const Json& body = event.body();
  c.run("INSERT INTO freeze_log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", event.seq,
        event.envelope["time"], event.envelope["host"], body["instrument"], body["version"],
        body["digest"], body["scope"], body["provisional"], body["keep_version"], body["path"]);
  if (!body["provisional"].boolean()) know_lock(c, body, event);
}

void on_preflight(Connection& c, const Event& event) {
  const Json& body = event.body();
  const Json& envelope = event.envelope;
  const bool passed = body["pass"].boolean();
  c.run(
      "INSERT INTO run_states (id, event, tick, started, host, leased, labels, passed, closed, "
      "ended)"
      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      envelope["run"], event.seq, envelope["tick"].integer(), envelope["time"], envelope["host"],
      body["leased"].boolean(), Json(body["labels"].object()), passed, !passed,
      passed ? Json() : envelope["time"]);
  std::size_t position = 0;
  for (const Json& lock : body["locks"].array()) {
    c.run("INSERT INTO run_locks VALUES (?, ?, ?, ?, ?, ?)", envelope["run"], position++,
          lock["instrument"], lock["version"], lock["digest"], lock["scope"]);
    if (passed) know_lock(c, lock, event);
  }
  add_findings(c, event);
}

void on_checkpoint(Connection& c, const Event& event) {
  if (!event.body()["pass"].boolean()) {
    c.run("UPDATE run_states SET failed = 1 WHERE id = ?", event.envelope["run"]);
  }
  add_findings(c, event);
}

// Copies of a ledger can each close the same run. Then any failure makes it invalid, and the
// earliest gives the outcome, so that the order of merges does not matter.
void on_postflight(Connection& c, const Event& event) {
  on_checkpoint(c, event);
  const Json& body = event.body();
  const Json& run = event.envelope["run"];
  if (body["vouches"].boolean()) c.run("UPDATE run_states SET proven = 1 WHERE id = ?", run);
  c.run(
      "UPDATE run_states SET closed = 1, closed_by = ?1, ended = ?2, exit_code = ?3, signal = ?4"
      " WHERE id = ?5 AND (closed_by IS NULL OR closed_by > ?1)",
      fmt::format("{:020} {}", event.envelope["tick"].integer(), event.hash.substr(7, 16)),
      event.envelope["time"], body["exit_code"], body["signal"], run);
  if (!c.changed()) return;
  c.run("DELETE FROM run_usage WHERE run = ?", run);
  for (const Json& used : body["usage"].array()) {
    c.run("INSERT INTO run_usage VALUES (?, ?, ?, ?, ?)", run, used["scope"], used["hits"],
          used["misses"], used["saved"]);
  }
}

void on_served(Connection& c, const Event& event) {
  const std::string& source = event.body()["source"].string();
  c.run("INSERT OR IGNORE INTO run_sources VALUES (?, ?)", source, event.envelope["run"]);
  if (c.integer("SELECT revoked FROM run_states WHERE id = ?", source) != 0) {
    spread_revocation(c, event.envelope["run"]);
  }
}

void on_revoke(Connection& c, const Event& event) { spread_revocation(c, event.envelope["run"]); }

void on_anchor(Connection& c, const Event& event) {
  c.run("INSERT INTO anchor_log VALUES (?, ?)", event.body()["digest"], event.seq);
}

void on_prune(Connection& c, const Event& event) {
  c.run("INSERT INTO prune_log VALUES (?, ?)", event.seq, event.body()["entries"]);
}

void on_unit(Connection& /*c*/, const Event& /*event*/) {}

struct Kind {
  std::string_view name;
  bool belongs_to_run;
  void (*apply)(Connection&, const Event&);
};

constexpr std::array<Kind, 11> kinds{{
    {"freeze", false, on_freeze},
    {"anchor", false, on_anchor},
    {"prune", false, on_prune},
    {"preflight", true, on_preflight},
    {"checkpoint", true, on_checkpoint},
    {"postflight", true, on_postflight},
    {"served", true, on_served},
    {"revoke", true, on_revoke},
    {"batch", true, add_findings},
    {"unit-start", true, on_unit},
    {"unit-end", true, on_unit},
}};

}  // namespace

bool is_known_kind(std::string_view kind) {
  return std::ranges::find(kinds, kind, &Kind::name) != kinds.end();
}

bool derive(Connection& connection, const Event& event) {
  const Kind& kind = *std::ranges::find(kinds, event.kind(), &Kind::name);
  try {
    if (kind.belongs_to_run) {
      const std::string& run = event.envelope["run"].string();
      // A run's id names its files beside the ledger.
      if (run.size() != 32 || !from_hex(run)) fail(ErrorCode::bad_input, "its run is not an id");
      if (connection.run("SELECT 1 FROM run_states WHERE id = ?", run) ==
          (kind.name == "preflight")) {
        fail(ErrorCode::bad_input, "run {} must have exactly one preflight, and have it first",
             run);
      }
      connection.run("INSERT INTO run_events VALUES (?, ?)", run, event.seq);
    }
    kind.apply(connection, event);
    return mark_checked_entries(connection, event);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_input) throw;
    fail(ErrorCode::ledger_damaged, "event {} ({}) is malformed: {}", event.seq, kind.name,
         error.what());
  }
}

void derive_all(Connection& connection) {
  Query rows = connection.query("SELECT seq, hash, json FROM events ORDER BY seq");
  while (rows.next()) derive(connection, read_event(rows));
}

std::string entries_listed_by(Connection& connection, const Event& event) {
  const Json& list = event.body()["entries"];
  const bool is_check = event.kind() == "checkpoint" || event.kind() == "postflight";
  return is_check && !list.is_null() ? read_blob(connection, list.string()) : "";
}

bool mark_checked_entries(Connection& connection, const Event& event) {
  const std::string list = entries_listed_by(connection, event);
  if (list.empty()) return true;
  bool holds_all = true;
  const auto vouched = event.body()["vouches"].boolean() ? std::optional(event.seq) : std::nullopt;
  for_each_listed(list, [&](std::int64_t locator, Blob hash) {
    const auto entry = find_entry(connection, locator, hash);
    holds_all = holds_all && entry;
    if (!entry) return;
    connection.run(
        "INSERT INTO entry_checks VALUES (?1, ?2)"
        " ON CONFLICT (entry) DO UPDATE SET vouched = ?2 WHERE vouched IS NULL OR vouched > ?2",
        *entry, vouched);
  });
  return holds_all;
}

}  // namespace runlock
