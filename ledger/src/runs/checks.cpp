// The checks after the preflight: checkpoint, postflight, and the late postflight of recovery.
#include <algorithm>

#include "events/masking.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/ledger.hpp"
#include "runs/run_state.hpp"

namespace runlock {
namespace {

enum class Phase { checkpoint, postflight, late_postflight };

/// The entries that this ledger wrote for the run since the last check that listed any. They are
/// taken before the files are read: a check cannot vouch for what was written while it ran.
std::string unchecked_entries(RunState& run) {
  std::string list;
  run.database->read([&](Connection& c) {
    run.require_open(c);
    const std::int64_t last_checked = c.integer(
        "SELECT id FROM entries JOIN entry_checks ON entry = id WHERE run = ? AND NOT merged"
        " ORDER BY id DESC LIMIT 1",
        run.id);
    Query rows = c.query(
        "SELECT locator, hash FROM entries WHERE run = ? AND id > ? AND NOT merged ORDER BY id",
        run.id, last_checked);
    while (rows.next()) add_to_list(list, rows.integer(0), rows.bytes(1));
  });
  return list;
}

/// Under custody the run read its copy, so what happened to the worktree is only reported.
void add_worktree_findings(const Apparatus& apparatus, Findings& findings) {
  const CheckOptions files_only{.extractors = all_extractors(apparatus.check),
                                .progress = apparatus.check.progress};
  for (Finding& finding : verify(apparatus.locks, files_only)) {
    if (finding.advisory || finding.path.empty()) continue;
    finding.advisory = true;
    finding.detail = "in the worktree; the run used its own copy";
    findings.push_back(std::move(finding));
  }
}

Inspection look(const Apparatus& apparatus, Phase phase) {
  CheckOptions check = apparatus.check;
  // For a late check, a touched file leaves the run unproven rather than invalid.
  check.strict = check.strict && phase != Phase::late_postflight;
  const Notes* earlier = apparatus.notes ? &*apparatus.notes : nullptr;
  Inspection seen;
  if (apparatus.copies.empty()) {
    seen = inspect(apparatus.locks, check, earlier);
  } else {
    std::vector<FrozenLock> copies = apparatus.locks;
    for (std::size_t i = 0; i < copies.size(); ++i) copies[i].root = apparatus.copies[i];
    seen = inspect(copies, check, earlier);
    if (phase != Phase::checkpoint) add_worktree_findings(apparatus, seen.findings);
  }
  if (earlier == nullptr) {
    seen.findings.push_back({.kind = FindingKind::touched,
                             .advisory = !check.strict,
                             .detail = "unknown: the preflight's notes are not on this machine"});
  }
  sort_findings(seen.findings);
  return seen;
}

/// A process that joined may lack a callback or a variable that the owner had, and the variables of
/// one that recovers are not the dead run's. That says nothing about the apparatus, and recording
/// it would quarantine answers that were paid for.
void refuse_if_unequipped(const Findings& findings, Phase phase) {
  Findings lacking;
  for (const Finding& f : findings) {
    if (f.advisory) continue;
    const bool is_dimension =
        f.kind == FindingKind::dimension_drift && !f.dimension.empty() && f.path.empty();
    const bool is_stranger = phase == Phase::late_postflight && f.detail.starts_with("from $");
    if (f.kind != FindingKind::extractor_missing && !(is_dimension && (!f.observed || is_stranger)))
      return;
    lacking.push_back(f);
  }
  if (lacking.empty()) return;
  fail(ErrorCode::bad_input,
       "this process lacks something that the preflight had, so nothing was recorded:\n{}",
       describe(lacking));
}

Json usage_of(const RunState& run) {
  Json::Array all;
  for (std::size_t i = 0; i < run.populations.size(); ++i) {
    const Usage used = run.lease->usage(i);
    if (used.hits + used.misses == 0) continue;
    all.emplace_back(Json::Object{{"scope", run.populations[i].scope.str()},
                                  {"hits", used.hits},
                                  {"misses", used.misses},
                                  {"saved", used.saved}});
  }
  return all;
}

/// Appends a check's event. `body` has what is particular to its phase.
Verdict record_check(Connection& c, RunState& run, Phase phase, Inspection seen,
                     const std::string& entries, Json::Object body) {
  run.require_open(c);
  // After a failed check the files may be restored, but entries since then were made without them.
  const bool failed_before = c.integer("SELECT failed FROM run_states WHERE id = ?", run.id) != 0;
  if (!failed_before && !first_error(seen.findings) && run.lease->is_marked_failed()) {
    seen.findings.push_back({.detail = "an earlier check failed, and could not be recorded"});
    sort_findings(seen.findings);
  }
  const bool passed = !first_error(seen.findings);
  const bool touched = std::ranges::count(seen.findings, FindingKind::touched, &Finding::kind) > 0;
  Attachments attachments;
  Json::Array raw;
  for (const auto& digests : seen.raw_digests) {
    raw.push_back(attach_raw_digests(digests, c, attachments));
  }
  body.insert(
      {{"pass", passed},
       {"findings", masked(seen.findings)},
       {"vouches", passed && !failed_before && !(touched && phase == Phase::late_postflight)},
       {"entries", entries.empty() ? Json() : attachments.add(c, entries)},
       {"raw_digests", std::move(raw)}});
  append_event(c, phase == Phase::checkpoint ? "checkpoint" : "postflight", run.id, body,
               attachments);
  Verdict verdict = verdict_on(c, run.id);
  verdict.findings = std::move(seen.findings);
  return verdict;
}

Verdict check(RunState& run, Phase phase, const Outcome& outcome) {
  const std::string entries = unchecked_entries(run);
  Inspection seen = look(run.apparatus(), phase);
  if (run.joined) refuse_if_unequipped(seen.findings, phase);
  const std::string failure = first_error(seen.findings) ? describe(seen.findings) : "";
  if (!failure.empty()) run.lease->mark_failed();

  Json::Object body;
  if (phase != Phase::checkpoint) {
    body = {{"late", phase == Phase::late_postflight},
            {"exit_code", outcome.exit_code},
            {"signal", outcome.signal},
            {"exception", outcome.exception.empty() ? Json() : as_utf8(outcome.exception)},
            {"usage", usage_of(run)}};
  }
  Verdict verdict;
  try {
    run.database->write(Durability::power_loss, [&](Connection& c) {
      verdict = record_check(c, run, phase, std::move(seen), entries, body);
    });
  } catch (const Error& error) {
    if (failure.empty() || error.code() == ErrorCode::run_state) throw;
    fail(ErrorCode::run_state,
         "{}\nThe check failed, so the next one will make the run invalid:\n{}", error.what(),
         failure);
  }
  if (phase != Phase::checkpoint) remove_run_files(run.database->path(), run.id);
  return verdict;
}

[[noreturn]] void fail_not_ours(RunState& run, std::string_view why) {
  run.database->peek([&](Connection& c) { run.require_open(c); });
  fail(ErrorCode::run_state, "run {} {}", run.id.substr(0, 12), why);
}

constexpr std::string_view is_running = "is still running; its owner records the postflight";
constexpr std::string_view is_elsewhere =
    "belongs to a process on another machine or ledger; close it there, then merge";

/// The owner's liveness; nothing when the run has no owner, or this process is it.
std::optional<Liveness> other_owner(const RunState& run) {
  if (!run.preflight_body["leased"].boolean() || run.lease->descriptor() >= 0) return std::nullopt;
  return liveness(run.database->path(), run.id);
}

}  // namespace

Verdict Run::checkpoint() const {
  const auto owner = other_owner(*state_);
  if (owner == Liveness::unknown) fail_not_ours(*state_, is_elsewhere);
  // Its files may have been changed and restored since it died, which recovery looks for.
  if (owner == Liveness::abandoned) fail_not_ours(*state_, "was abandoned; use `runlock recover`");
  return check(*state_, Phase::checkpoint, {});
}

Verdict Run::finish(const Outcome& outcome) const {
  if (const auto owner = other_owner(*state_)) {
    fail_not_ours(*state_, owner == Liveness::running   ? is_running
                           : owner == Liveness::unknown ? is_elsewhere
                                                        : "was abandoned; use `runlock recover`");
  }
  return check(*state_, Phase::postflight, outcome);
}

Verdict Ledger::recover(std::string_view run, CheckOptions check_options) const {
  const Run joined = join(run, std::move(check_options));
  RunState& state = *joined.state_;
  const auto owner = other_owner(state);
  if (owner != Liveness::abandoned) {
    fail_not_ours(state, !owner ? "has no owner to lose; use `runlock postflight`"
                         : owner == Liveness::running ? is_running
                                                      : is_elsewhere);
  }
  return check(state, Phase::late_postflight, {});
}

std::vector<std::string> Ledger::revoke(std::string_view run, std::string_view reason) const {
  if (trim(reason).empty()) fail(ErrorCode::bad_input, "give the reason for revoking the run");
  std::vector<std::string> reached;
  database_->write(Durability::power_loss, [&](Connection& c) {
    const std::string id = resolve_run(c, run);
    if (c.integer("SELECT passed FROM run_states WHERE id = ?", id) == 0) {
      fail(ErrorCode::run_state, "run {} was refused, so there is nothing to revoke",
           id.substr(0, 12));
    }
    append_event(c, "revoke", id, Json::Object{{"reason", as_utf8(reason)}});
    Query rows = c.query(
        "WITH RECURSIVE reached (id) AS ("
        "  SELECT ? UNION SELECT run FROM run_sources JOIN reached ON source = id)"
        "SELECT id FROM reached",
        id);
    while (rows.next()) reached.push_back(rows.text(0));
  });
  return reached;
}

}  // namespace runlock
