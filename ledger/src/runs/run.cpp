// A run's handle, and joining a run that another process began.
#include <algorithm>
#include <array>
#include <runlock/internal/lock_files.hpp>
#include <runlock/internal/ledger_internals.hpp>

#include "runlock/internal/text.hpp"
#include "runlock/ledger/ledger.hpp"
#include "runs/notes.hpp"
#include "runs/run_state.hpp"

namespace runlock {
namespace {

const std::vector<std::string> mode_names{"use", "refresh", "off", "require"};

void record_event(RunState& run, const EventBody& body) {
  run.database->write(Durability::power_loss, [&](Connection& c) {
    run.require_open(c);
    append_event(c, run.id, body);
  });
}

/// Files that were renamed together with their ledger are found again from its new path.
void follow_ledger(Apparatus& apparatus, fs::path from, fs::path to) {
  while (from != to && from.filename() == to.filename()) {
    from = from.parent_path();
    to = to.parent_path();
  }
  if (!path_exists(from)) apparatus.move(from, to);
}

/// Without the run's notes, the apparatus is as much of it as the preflight recorded.
Apparatus as_recorded(const PreflightEvent& preflight, std::vector<std::string> documents) {
  Apparatus apparatus{.options = {.strict = preflight.strict}};
  for (std::size_t i = 0; i < documents.size(); ++i) {
    const CheckedLock& lock = preflight.locks[i];
    apparatus.locks.push_back(restore_lock(std::move(documents[i]), lock.path, lock.root));
    if (lock.copy) apparatus.copies.emplace_back(*lock.copy);
  }
  return apparatus;
}

}  // namespace

void parse_name(std::string_view name, CacheMode& mode) { mode = parse_cache_mode(name); }

std::string_view name_of(CacheMode mode) { return mode_names.at(static_cast<std::size_t>(mode)); }

CacheMode parse_cache_mode(std::string_view name) {
  const auto found = std::find(mode_names.begin(), mode_names.end(), name);
  if (found == mode_names.end()) {
    fail(ErrorCode::bad_input, "unknown cache mode '{}'{}", printable(name),
         suggestion(name, mode_names));
  }
  return static_cast<CacheMode>(found - mode_names.begin());
}

RunState::RunState(std::shared_ptr<Database> ledger, const Event& event)
    : database(std::move(ledger)),
      id(event.run.value_or("")),
      preflight_seq(event.seq),
      preflight(std::get<PreflightEvent>(event.body)) {
  for (const CheckedLock& lock : preflight.locks) {
    populations.push_back(
        {lock.instrument, lock.version, Digest::parse(lock.scope.value_or("")).value_or(Digest())});
  }
}

RunState::~RunState() { backlog.flush(*this); }

const Baseline& RunState::baseline() {
  std::call_once(loading, [this] {
    if (!joining) return;
    std::vector<std::string> documents;
    for (const CheckedLock& lock : preflight.locks) {
      const std::string digest = lock.digest.value_or("");
      if (digest.empty()) fail_closed();
      database->peek([&](Connection& c) { documents.push_back(read_blob(c, digest)); });
    }
    std::optional<RunNotes> noted = load_notes(database->path(), id);
    Baseline found{noted ? Apparatus::unpack(noted->apparatus, std::move(documents))
                         : as_recorded(preflight, std::move(documents))};
    if (noted) {
      found.notes = std::move(noted->notes);
      follow_ledger(found.apparatus, noted->ledger, database->path());
    }
    if (!joining->root.empty()) found.apparatus.set_root(real_path(joining->root));
    found.apparatus.add(joining->check);
    loaded = std::move(found);
  });
  return loaded.value();
}

void fail_lost_preflight(const std::string& run) {
  fail(ErrorCode::ledger_damaged, "run {} has lost its preflight; run `runlock audit`", run);
}

std::pair<std::size_t, Slot> RunState::place(const Measurement& measurement) const {
  const std::string& wanted = measurement.instrument;
  const auto lock = wanted.empty() && populations.size() == 1
                        ? populations.begin()
                        : std::ranges::find(populations, wanted, &Population::instrument);
  if (lock == populations.end()) {
    std::vector<std::string> names;
    for (const Population& population : populations) names.push_back(population.instrument);
    fail(ErrorCode::bad_input, "{}; name the instrument whose cache to use: {}",
         wanted.empty() ? "the run has several locks"
                        : fmt::format("the run has no instrument '{}'", printable(wanted)),
         printable(join(names, ", ")));
  }
  if (measurement.replicate < 0) fail(ErrorCode::bad_input, "a replicate cannot be negative");
  return {static_cast<std::size_t>(lock - populations.begin()),
          {measurement.payload,
           key_for(measurement.step, lock->version, measurement.model, measurement.payload),
           lock->scope, measurement.replicate}};
}

std::size_t RunState::position_of(const Digest& scope) const {
  return std::ranges::find(populations, scope, &Population::scope) - populations.begin();
}

Digest RunState::key_for(std::string_view step, std::string_view version, std::string_view model,
                         const Digest& payload) const {
  const Digest key = population_key(step, version, model, payload);
  const std::int64_t trial = preflight.trial.value_or(0);
  return trial == 0 ? key : Digest::of(fmt::format("trial:{}:{}", trial, key.str()));
}

void RunState::fail_closed() const {
  fail(ErrorCode::run_state, "run {} {}; start a new run", brief_id(id),
       preflight.pass ? "has closed" : "was refused");
}

void RunState::require_open(Connection& connection) const {
  if (!connection.run("SELECT 1 FROM run_states WHERE id = ? AND NOT closed", id)) fail_closed();
}

std::string resolve_run(Connection& connection, std::string_view run) {
  if (run.empty()) fail(ErrorCode::bad_input, "the run's id is empty");
  const std::string prefix = lower_case(run);
  Query found =
      run == "last"
          ? connection.query("SELECT id FROM run_states ORDER BY tick DESC, id DESC LIMIT 1")
          : connection.query("SELECT id FROM run_states WHERE id >= ? AND id < ?", prefix,
                             prefix + '\x7f');
  if (!found.next()) {
    fail(ErrorCode::not_found, "the ledger {} has no run {}; `runlock runs` lists them",
         shown_path(connection.path()), run == "last" ? "yet" : printable(run));
  }
  std::string id = found.text(0);
  if (found.next()) {
    fail(ErrorCode::bad_input, "several runs start with {}; give more of the id", printable(run));
  }
  return id;
}

std::string resolve_own_run(Connection& connection, std::string_view run) {
  if (run != "last") return resolve_run(connection, run);
  const std::optional<fs::path> project = project_directory();
  Query own = connection.query(
      "SELECT id FROM run_states CROSS JOIN events ON seq = event"
      " LEFT JOIN run_settings ON run = id WHERE NOT merged AND coalesce(worktree = ?, 1)"
      " ORDER BY tick DESC, id DESC LIMIT 1",
      project ? as_utf8(project->native()) : MaybeText());
  if (own.next()) return own.text(0);
  fail(ErrorCode::not_found, "no run began here; to act on {}, name it by its id",
       brief_id(resolve_run(connection, run)));
}

void RunState::record_refusal(Connection& connection, const Refusal& refusal) const {
  if (connection.run("SELECT 1 FROM run_refusals WHERE run = ? AND cause = ? AND detail = ?", id,
                     refusal.cause, refusal.detail)) {
    return;
  }
  append_event(connection, id, RefusalEvent{{}, refusal});
}

std::vector<Refusal> refusals_of(Connection& connection, const std::string& run) {
  std::vector<Refusal> all;
  Query rows = connection.query("SELECT cause, detail FROM run_refusals WHERE run = ?", run);
  while (rows.next()) all.push_back({rows.text(0), rows.text(1)});
  return all;
}

std::shared_ptr<RunState> load_run(const std::shared_ptr<Database>& database,
                                   std::string_view run) {
  Event preflight;
  database->read([&](Connection& c) {
    const std::string id = resolve_run(c, run);
    Query row = c.query(
        "SELECT seq, hash, json FROM run_states JOIN events ON seq = event WHERE id = ?", id);
    if (!row.next()) fail_lost_preflight(id);
    preflight = read_event(row);
    if (preflight.as<PreflightEvent>() == nullptr) fail_lost_preflight(id);
  });
  return std::make_shared<RunState>(database, preflight);
}

Run Ledger::join(std::string_view run, CheckOptions check, const fs::path& root) const {
  std::string id;
  database_->peek([&](Connection& c) { id = resolve_own_run(c, run); });
  auto state = load_run(database_, id);
  state->joining = {std::move(check), root};
  // A run without an owner may have come here in a backup, without its file.
  bool needs_file = false;
  if (!state->preflight.leased) {
    database_->peek([&](Connection& c) {
      needs_file = c.run("SELECT 1 FROM run_states WHERE id = ? AND NOT closed", state->id);
    });
  }
  state->lease = std::make_unique<Lease>(path(), state->id, state->populations.size(), needs_file);
  return Run(state);
}

const std::string& Run::id() const { return state_->id; }

bool Run::refused() const { return !state_->preflight.pass; }

const Findings& Run::preflight() const { return state_->preflight.findings; }

const std::map<std::string, Attribution>& Run::recovered() const { return state_->recovered; }

const std::vector<FrozenLock>& Run::locks() const { return apparatus().locks; }

const CheckOptions& Run::check_options() const { return apparatus().options; }

const Apparatus& Run::apparatus() const { return state_->baseline().apparatus; }

fs::path Run::root() const {
  if (!state_->preflight.custody) return locks().front().root;
  return fs::path(state_->database->path().native() + "-custody") / id();
}

std::map<std::string, std::string> Run::environment() const {
  return {{"RUNLOCK_RUN", id()},
          {"RUNLOCK_LEDGER", state_->database->path()},
          {"RUNLOCK_ROOT", root()}};
}

int Run::lease_descriptor() const { return state_->lease->descriptor(); }

CacheMode Run::cache_mode() const { return state_->preflight.cache; }

bool Run::is_closed() const {
  bool closed = true;
  state_->database->peek([&](Connection& c) {
    closed = !c.run("SELECT 1 FROM run_states WHERE id = ? AND NOT closed", id());
  });
  return closed;
}

bool Run::follows_first_release() const {
  bool found = false;
  state_->database->peek([&](Connection& c) {
    found = c.run(
        "SELECT (SELECT count(*) FROM run_states) - count(*) AS older FROM run_settings"
        " HAVING older > 0");
  });
  return found;
}

std::set<std::pair<std::string, std::size_t>> LedgerInternals::finished_units(const Run& run) {
  std::set<std::pair<std::string, std::size_t>> units;
  run.state_->database->read([&](Connection& c) {
    Query rows = c.query(
        "SELECT seq, hash, json FROM run_states r CROSS JOIN run_events ON run = r.id"
        " JOIN events ON seq = run_events.event WHERE attribution = 'valid'"
        "   AND NOT EXISTS (SELECT 1 FROM run_refusals WHERE run = r.id)"
        "   AND coalesce((SELECT trial FROM run_settings WHERE run = r.id), 0) = ?2"
        "   AND NOT EXISTS (SELECT scope FROM run_locks WHERE run = ?1"
        "                   EXCEPT SELECT scope FROM run_locks WHERE run = r.id)"
        "   AND json_extract(json, '$.kind') = 'unit-end'",
        run.id(), run.trial());
    while (rows.next()) {
      const auto end = std::get<UnitEndEvent>(read_event(rows).body);
      if (end.exit_code == 0) units.emplace(end.pack, end.replicate);
    }
  });
  return units;
}

std::int64_t Run::trial() const { return state_->preflight.trial.value_or(0); }
const fs::path& Run::ledger_path() const { return state_->database->path(); }

void Run::record(const Refusal& refusal) const {
  state_->database->write(Durability::power_loss,
                          [&](Connection& c) { state_->record_refusal(c, refusal); });
}

void Run::record(const GatewayTally& tally) const { record_event(*state_, GatewayEvent{{}, tally}); }

void Run::record(const Finding& finding) const {
  if (!finding.advisory) state_->lease->count_unrecorded_failure(1);
  record_event(*state_, FindingEvent{{}, {finding}});
  if (!finding.advisory) state_->lease->count_unrecorded_failure(-1);
}

void Run::start_unit(const Pack& pack, std::size_t replicate) const {
  record_event(*state_, UnitStartEvent{{}, pack.id, replicate, pack.seeds.at(replicate)});
}

void Run::end_unit(const Pack& pack, std::size_t replicate, const Outcome& outcome) const {
  record_event(*state_,
         UnitEndEvent{
             {}, pack.id, replicate, pack.seeds.at(replicate), outcome.exit_code, outcome.signal});
}

}  // namespace runlock
