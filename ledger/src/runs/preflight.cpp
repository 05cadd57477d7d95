// Beginning a run.
#include <algorithm>

#include "events/masking.hpp"
#include "runlock/internal/sha256.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/ledger.hpp"
#include "runs/run_state.hpp"

namespace runlock {
namespace {

void refuse_bad_options(const std::vector<FrozenLock>& locks, const RunOptions& options) {
  std::set<std::string> names;
  for (const FrozenLock& lock : locks) {
    if (lock.document.empty() || names.insert(lock.instrument()).second) continue;
    fail(ErrorCode::bad_input, "two locks are called {}; a run can have one of each name",
         printable(lock.instrument()));
  }
  for (const auto& [key, value] : options.labels) {
    if (key.empty() || !is_utf8(key) || !is_utf8(value)) {
      fail(ErrorCode::bad_input, "the label '{}={}' needs a name, and must be UTF-8",
           printable(key), printable(value));
    }
  }
}

/// Makes the run's copy and checks it. The copy's notes are the ones that later checks compare.
std::vector<fs::path> take_custody(std::vector<FrozenLock> locks, const CheckOptions& check,
                                   const fs::path& directory, Inspection& seen) {
  std::vector<fs::path> copies = copy_into_custody(locks, directory);
  for (std::size_t i = 0; i < locks.size(); ++i) locks[i].root = copies[i];
  Inspection of_copy = inspect(locks, check);
  of_copy.findings.insert(of_copy.findings.end(), seen.findings.begin(), seen.findings.end());
  sort_findings(of_copy.findings);
  seen = std::move(of_copy);
  return copies;
}

Event record_preflight(Connection& c, const std::string& id, const Apparatus& apparatus,
                       const Inspection& seen, Json::Object body) {
  Attachments attachments;
  Json::Array locks;
  for (std::size_t i = 0; i < apparatus.locks.size(); ++i) {
    Json::Object lock = describe_lock(apparatus.locks[i], c, attachments);
    lock["root"] = as_utf8(apparatus.locks[i].root.native());
    lock["copy"] = apparatus.copies.empty() ? Json() : as_utf8(apparatus.copies[i].native());
    lock["raw_digests"] = attach_raw_digests(seen.raw_digests[i], c, attachments);
    locks.emplace_back(std::move(lock));
  }
  body["locks"] = std::move(locks);
  return append_event(c, "preflight", id, std::move(body), attachments);
}

std::set<std::string> locks_and_roots(const RunState& run) {
  std::set<std::string> pairs;
  for (const Json& lock : run.preflight_body["locks"].array()) {
    pairs.insert(lock["digest"].string() + lock["root"].string());
  }
  return pairs;
}

/// Recovers the abandoned runs of the same locks and roots, so that this one is served what they
/// paid for. One that cannot be recovered now stays as it is: that must not stop this run.
void recover_predecessors(const Ledger& ledger, RunState& run) {
  std::vector<std::string> unclosed;
  const auto quietly = [](const auto& work) {
    try {
      work();
    } catch (const Error&) {
      return;
    }
  };
  quietly([&] {
    run.database->peek([&](Connection& c) {
      Query rows = c.query(
          "SELECT id FROM run_states INDEXED BY run_states_unclosed"
          " WHERE closed = 0 AND leased AND id != ?"
          "   AND EXISTS (SELECT 1 FROM run_locks WHERE run = id AND digest = ?)",
          run.id, run.preflight_body["locks"].array().front()["digest"]);
      while (rows.next()) unclosed.push_back(rows.text(0));
    });
  });
  // Its own binary, not this run's, is what the earlier run was checked with.
  CheckOptions check = run.apparatus().check;
  check.binary.clear();
  check.release = false;
  for (const std::string& id : unclosed) {
    if (liveness(ledger.path(), id) != Liveness::abandoned) continue;
    quietly([&] {
      if (locks_and_roots(*load_run(run.database, id)) != locks_and_roots(run)) return;
      const Attribution attribution = ledger.recover(id, check).attribution;
      run.recovered[id] = attribution;
    });
  }
}

}  // namespace

Json::Object describe_lock(const FrozenLock& lock, Connection& connection,
                           Attachments& attachments) {
  const Json digest = lock.document.empty() ? Json() : attachments.add(connection, lock.document);
  const bool shares_cache = lock.lock && lock.lock->population;
  return {{"instrument", lock.instrument()},
          {"version", lock.version()},
          {"digest", digest},
          {"scope", shares_cache ? lock.lock->population->str() : digest},
          {"path", as_utf8(lock.path.native())}};
}

Json attach_raw_digests(const std::map<std::string, Digest>& digests, Connection& connection,
                        Attachments& attachments) {
  if (digests.empty()) return {};
  Json::Object by_path;
  for (const auto& [path, digest] : digests)
    by_path.emplace_hint(by_path.end(), path, digest.str());
  return attachments.add(connection, Json(std::move(by_path)).dump());
}

Run Ledger::begin(std::vector<FrozenLock> locks, RunOptions options) const {
  refuse_bad_options(locks, options);
  const std::string id = to_hex(random_bytes(16));
  const fs::path custody = fs::path(path().native() + "-custody") / id;
  Apparatus apparatus{std::move(locks), {}, std::move(options.check)};
  CheckOptions& check = apparatus.check;
  // Later checks may be made from another directory.
  check.command_directory = real_path(check.command_directory);
  if (!check.binary.empty()) check.binary = fs::absolute(check.binary);

  std::unique_ptr<Lease> lease;
  Event event;
  const auto discard = [&] {
    remove_run_files(path(), id);
    std::error_code ignored;
    fs::remove_all(custody, ignored);
  };
  try {
    Inspection seen = inspect(apparatus.locks, check);
    if (options.custody && !first_error(seen.findings)) {
      apparatus.copies = take_custody(apparatus.locks, check, custody, seen);
    }
    const bool passed = !first_error(seen.findings);
    // The lease comes first, so that a run is never seen without its owner.
    lease = std::make_unique<Lease>(path(), id, apparatus.locks.size(), passed);
    if (passed) {
      if (options.owned) lease->take();
      RunNotes noted{.copies = apparatus.copies, .check = check, .notes = std::move(seen.notes)};
      for (const FrozenLock& lock : apparatus.locks) {
        noted.paths.push_back(lock.path);
        noted.roots.push_back(lock.root);
      }
      save_notes(path(), id, noted);
      apparatus.notes = std::move(noted.notes);
    } else {
      apparatus.copies.clear();
      discard();
    }
    const Json::Object body{
        {"pass", passed},
        {"findings", masked(seen.findings)},
        {"labels", options.labels},
        {"command", masked(options.command)},
        {"cache", name_of(options.cache)},
        {"strict", check.strict},
        {"leased", options.owned},
        {"binary", check.binary.empty() ? Json() : as_utf8(check.binary.native())},
        {"custody", apparatus.copies.empty() ? Json() : as_utf8(custody.native())}};
    database_->write(Durability::power_loss, [&](Connection& c) {
      event = record_preflight(c, id, apparatus, seen, body);
    });
  } catch (...) {
    discard();
    throw;
  }

  auto state = std::make_shared<RunState>(database_, event);
  state->lease = std::move(lease);
  state->loaded = std::move(apparatus);
  if (!state->refused) recover_predecessors(*this, *state);
  return Run(state);
}

}  // namespace runlock
