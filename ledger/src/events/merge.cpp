// Set union of the three tables of truth. A source's derived tables are never read.
#include "cache/entries.hpp"
#include "events/derive.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/reports.hpp"
#include "sqlite/database.hpp"
#include "sqlite/placement.hpp"

namespace runlock {
namespace {

class Merge {
 public:
  Merge(Connection& target, Connection& source, MergeReport& taken)
      : target_(target),
        source_(source),
        taken_(taken),
        last_event_(target.integer("SELECT max(seq) FROM events")),
        last_entry_(target.integer("SELECT max(id) FROM entries")) {}

  void run() {
    target_.script(
        "CREATE TEMP TABLE IF NOT EXISTS lacking (event INTEGER PRIMARY KEY); DELETE FROM lacking");
    take_blobs();
    take_entries();
    take_events();
    take_requests();
    recheck_returned_entries();
    // Missing entries are counted last, because the prune that accounts for one comes after the
    // check that lists it.
    MissingEntries missing(target_);
    Query rows = target_.query("SELECT seq, hash, json FROM events WHERE seq IN temp.lacking");
    while (rows.next()) {
      const Event event = read_event(rows);
      if (missing.in(entries_listed_by(target_, event)) == 0) continue;
      fail(ErrorCode::ledger_damaged, "cache entries of run {} are missing",
           event.run.value_or(""));
    }
  }

 private:
  void take_blobs() {
    for (Query rows = source_.query("SELECT digest FROM blobs ORDER BY id"); rows.next();) {
      if (target_.run("SELECT 1 FROM blobs WHERE digest = ?", rows.text(0))) continue;
      Attachments().add(target_, read_blob(source_, rows.text(0)));
      ++taken_.blobs;
    }
  }

  void take_entries() {
    for (Query rows = source_.query(select_entries); rows.next();) {
      if (find_entry(target_, rows.integer(1), {rows.bytes(2)})) continue;
      insert_entry(target_, read_entry(rows), true);
      ++taken_.entries;
    }
  }

  void take_requests() {
    if (!has_table(source_, "requests") || target_.is_outdated) return;
    for (Query rows = source_.query("SELECT digest, bytes FROM requests"); rows.next();) {
      if (Digest::of(rows.bytes(1)) != rows.digest(0)) {
        fail(ErrorCode::ledger_damaged, "request {} is damaged", rows.digest(0).str());
      }
      target_.run("INSERT OR IGNORE INTO requests (digest, bytes) VALUES (?, ?)", rows.digest(0),
                  Blob{rows.bytes(1)});
    }
  }

  void take_events() {
    for (Query rows = source_.query("SELECT seq, hash, json FROM events ORDER BY seq");
         rows.next();) {
      if (target_.run("SELECT 1 FROM events WHERE hash = ?", rows.text(1))) continue;
      Event event = read_event(rows);
      if (target_.is_outdated && event.as<SinceFormat2>() != nullptr) fail_outdated(target_);
      const std::vector<std::string> broken = broken_links(target_, event);
      if (!broken.empty()) fail(ErrorCode::ledger_damaged, "{}", printable(broken.front()));
      target_.run("INSERT INTO events (hash, merged, json) VALUES (?, 1, ?)", event.hash,
                  rows.text(2));
      event.seq = target_.last_row();
      if (!derive(target_, event)) target_.run("INSERT INTO lacking VALUES (?)", event.seq);
      ++taken_.events;
      if (event.as<PreflightEvent>() != nullptr) ++taken_.runs;
    }
  }

  /// Entries that were pruned here can come back after the checks that listed them.
  void recheck_returned_entries() {
    Query runs = target_.query(
        "SELECT DISTINCT e.run, r.event FROM entries e NOT INDEXED LEFT JOIN run_states r ON r.id "
        "= e.run"
        " WHERE e.id > ?",
        last_entry_);
    while (runs.next()) {
      if (runs.is_null(1)) {
        fail(ErrorCode::ledger_damaged, "it has cache entries of run {}, but not the run",
             printable(runs.bytes(0)));
      }
      if (runs.integer(1) > last_event_) continue;
      for (const Event& event : events_of(target_, runs.text(0))) {
        if (event.seq <= last_event_) mark_checked_entries(target_, event);
      }
    }
  }

  Connection& target_;
  Connection& source_;
  MergeReport& taken_;
  std::int64_t last_event_;
  std::int64_t last_entry_;
};

void merge_one(Connection& target, const fs::path& path, MergeReport& taken) {
  if (!path_exists(path)) fail(ErrorCode::bad_input, "it does not exist");
  if (path == target.path()) return;
  Connection source(path);
  if (source.was_empty()) fail(ErrorCode::ledger_refused, "the file is empty");
  if (source.was_wal()) refuse_network_file_system(path);
  needs_migration(source, released_migrations());  // Every known format has the same truth.
  in_transaction(source, "BEGIN", [&](Connection&) { Merge(target, source, taken).run(); });
}

}  // namespace

MergeReport Reports::merge(const std::vector<fs::path>& sources) const {
  MergeReport taken;
  database_->write(Durability::power_loss, [&](Connection& target) {
    for (const fs::path& source : sources) {
      try {
        merge_one(target, real_path(source), taken);
      } catch (const Error& error) {
        fail(error.code(), "cannot merge {}, so nothing was merged: {}", shown_path(source),
             error.what());
      }
    }
  });
  return taken;
}

}  // namespace runlock
