// A run's handle, and joining a run that another process began.
#include <algorithm>
#include <array>

#include "runlock/internal/text.hpp"
#include "runlock/ledger/ledger.hpp"
#include "runs/run_state.hpp"

namespace runlock {
namespace {

const std::vector<std::string> mode_names{"use", "refresh", "off", "require"};

/// The preflight's values and commands, with what the joining process adds or replaces.
CheckOptions combined(CheckOptions given, const CheckOptions& noted) {
  given.observed.insert(noted.observed.begin(), noted.observed.end());
  for (const auto& [name, command] : noted.extractor_commands) {
    if (!given.extractors.contains(name)) given.extractor_commands.emplace(name, command);
  }
  if (given.observe_commands.empty()) {
    given.observe_commands = noted.observe_commands;
    given.command_directory = noted.command_directory;
  }
  if (given.binary.empty()) given.binary = noted.binary;
  given.release = given.release || noted.release;
  return given;
}

Json unit_body(const Pack& pack, std::size_t replicate) {
  return Json::Object{
      {"pack", pack.id}, {"replicate", replicate}, {"seed", pack.seeds.at(replicate)}};
}

void record(RunState& run, std::string_view kind, const Json& body) {
  run.database->write(Durability::power_loss, [&](Connection& c) {
    run.require_open(c);
    append_event(c, kind, run.id, body);
  });
}

}  // namespace

std::string_view name_of(Attribution attribution) {
  static constexpr std::array names{"valid", "invalid", "unproven", "refused"};
  return names.at(static_cast<std::size_t>(attribution));
}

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
      id(event.envelope["run"].string()),
      preflight_seq(event.seq),
      preflight_body(event.body()),
      preflight(findings_from_json(preflight_body["findings"])),
      refused(!preflight_body["pass"].boolean()),
      mode(parse_cache_mode(preflight_body["cache"].string())) {
  for (const Json& lock : preflight_body["locks"].array()) {
    const auto scope =
        lock["scope"].is_null() ? std::nullopt : Digest::parse(lock["scope"].string());
    populations.push_back(
        {lock["instrument"].string(), lock["version"].string(), scope.value_or(Digest())});
  }
}

const Apparatus& RunState::apparatus() {
  std::call_once(loading, [this] {
    if (loaded) return;
    std::optional<RunNotes> noted = load_notes(database->path(), id);
    Apparatus found{.check = noted ? combined(joined_check, noted->check) : joined_check};
    found.check.strict = preflight_body["strict"].boolean();
    for (const Json& lock : preflight_body["locks"].array()) {
      if (lock["digest"].is_null()) fail_closed();
      const std::size_t i = found.locks.size();
      std::string document;
      database->peek([&](Connection& c) { document = read_blob(c, lock["digest"].string()); });
      const fs::path path = noted ? noted->paths.at(i) : fs::path(lock["path"].string());
      const fs::path root = noted ? noted->roots.at(i) : fs::path(lock["root"].string());
      const fs::path moved = joined_root.empty() ? root : real_path(joined_root);
      found.locks.push_back(restore_lock(
          std::move(document), (moved / path.lexically_relative(root)).lexically_normal(), moved));
      if (!lock["copy"].is_null()) {
        found.copies.push_back(noted ? noted->copies.at(i) : fs::path(lock["copy"].string()));
      }
    }
    if (noted) found.notes = std::move(noted->notes);
    loaded = std::move(found);
  });
  return loaded.value();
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
           population_key(measurement.step, lock->version, measurement.model, measurement.payload),
           lock->scope, measurement.replicate}};
}

void RunState::fail_closed() const {
  fail(ErrorCode::run_state, "run {} {}; start a new run", id.substr(0, 12),
       refused ? "was refused" : "has closed");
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

std::shared_ptr<RunState> load_run(const std::shared_ptr<Database>& database,
                                   std::string_view run) {
  Event preflight;
  database->read([&](Connection& c) {
    const std::string id = resolve_run(c, run);
    Query row = c.query(
        "SELECT seq, hash, json FROM run_states JOIN events ON seq = event WHERE id = ?", id);
    if (!row.next())
      fail(ErrorCode::ledger_damaged, "run {} has lost its preflight; run `runlock audit`", id);
    preflight = read_event(row);
  });
  return std::make_shared<RunState>(database, preflight);
}

Run Ledger::join(std::string_view run, CheckOptions check, const fs::path& root) const {
  auto state = load_run(database_, run);
  state->joined = true;
  state->joined_check = std::move(check);
  state->joined_root = root;
  // A run without an owner may have come here in a backup, without its file.
  bool needs_file = false;
  if (!state->preflight_body["leased"].boolean()) {
    database_->peek([&](Connection& c) {
      needs_file = c.run("SELECT 1 FROM run_states WHERE id = ? AND NOT closed", state->id);
    });
  }
  state->lease = std::make_unique<Lease>(path(), state->id, state->populations.size(), needs_file);
  return Run(state);
}

const std::string& Run::id() const { return state_->id; }

bool Run::refused() const { return state_->refused; }

const Findings& Run::preflight() const { return state_->preflight; }

const std::map<std::string, Attribution>& Run::recovered() const { return state_->recovered; }

const std::vector<FrozenLock>& Run::locks() const { return state_->apparatus().locks; }

const CheckOptions& Run::check_options() const { return state_->apparatus().check; }

fs::path Run::root() const {
  const Json& custody = state_->preflight_body["custody"];
  if (custody.is_null()) return locks().front().root;
  return fs::path(state_->database->path().native() + "-custody") / id();
}

std::map<std::string, std::string> Run::environment() const {
  return {{"RUNLOCK_RUN", id()},
          {"RUNLOCK_LEDGER", state_->database->path()},
          {"RUNLOCK_ROOT", root()}};
}

int Run::lease_descriptor() const { return state_->lease->descriptor(); }

void Run::start_unit(const Pack& pack, std::size_t replicate) const {
  record(*state_, "unit-start", unit_body(pack, replicate));
}

void Run::end_unit(const Pack& pack, std::size_t replicate, const Outcome& outcome) const {
  Json body = unit_body(pack, replicate);
  body.object()["exit_code"] = outcome.exit_code;
  body.object()["signal"] = outcome.signal;
  record(*state_, "unit-end", body);
}

}  // namespace runlock
