// Whether a file came from a run that can be relied on.
#include <algorithm>
#include <set>

#include "reports/queries.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/results.hpp"
#include "runs/attribution.hpp"
#include "runs/run_state.hpp"
#include "sqlite/database.hpp"

namespace runlock {
namespace {

/// Empty if there is none.
std::string objection_to(Connection& c, const RunRecord& run, const ResultGate& gate) {
  if (run.attribution != Attribution::valid) {
    return fmt::format("is {}: {}", name_of(run.attribution), verdict_on(c, run.id).reason);
  }
  if (run.signal) return fmt::format("was ended by signal {}", *run.signal);
  if (run.exit_code != 0)
    return run.exit_code ? fmt::format("exited with status {}", *run.exit_code)
                         : "has no exit status";
  if (const auto refusals = refusals_of(c, run.id); !refusals.empty())
    return "had a call refused: " + refusals[0].detail;
  for (const std::string& digest : gate.locks) {
    if (std::ranges::count(run.locks, digest, &LockRecord::digest) == 0)
      return "did not run under the lock " + brief_id(digest);
  }
  if (const auto vouches =
          gate.allow_vouched ? std::vector<VouchRecord>() : vouches_under(c, run.id);
      !vouches.empty()) {
    return fmt::format("rests on answers that a person released ({}); --allow-vouched accepts that",
                       vouches[0].reason);
  }
  return "";
}

std::string remarks_on(Connection& c, const std::string& run) {
  std::string remarks;
  Query rows = c.query(
      "SELECT kind = 'touched', min(path) FROM run_findings WHERE run = ? AND path IS NOT NULL"
      " AND kind IN ('touched', 'unlocked-read') GROUP BY 1",
      run);
  while (rows.next()) {
    remarks +=
        rows.flag(0)
            ? fmt::format(
                  "; but {} was written during it, and had its frozen bytes again by the end",
                  rows.bytes(1))
            : fmt::format("; but it read {}, which no lock covers", rows.bytes(1));
  }
  return remarks;
}

std::string why_unknown(Connection& c, const fs::path& file) {
  const fs::path path = real_path(file);
  for (auto from = path.begin(); from != path.end(); ++from) {
    fs::path rest;
    for (auto part = from; part != path.end(); ++part) rest /= *part;
    Query row = c.query(
        "SELECT run FROM run_outputs JOIN run_states ON id = run WHERE path = ? ORDER BY tick DESC",
        as_utf8(rest.native()));
    if (!row.next()) continue;
    return fmt::format(
        "it is not what run {} wrote there: it was edited, or written by a run that was killed or "
        "recorded no output",
        brief_id(row.bytes(0)));
  }
  return "no run recorded this content. It was edited, or its run was killed, is still running, or "
         "had no --output for it";
}

/// `passing` has the digests of the beginnings that pass.
Provenance judge_content(Connection& c, const std::string& digest, const ResultGate& gate,
                         const std::set<std::string>& passing) {
  Provenance found{.digest = digest};
  // What is wrong with the last run that wrote the content afresh.
  std::string doubt;
  Query rows = c.query(
      "SELECT run, min(path), max(appended_to) FROM run_outputs JOIN run_states ON id = run"
      " WHERE digest = ? GROUP BY run ORDER BY tick",
      digest);
  while (rows.next()) {
    Claim claim{run_record(c, rows.text(0)), rows.text(1)};
    std::string objection = objection_to(c, claim, gate);
    // A harness that resumes may load an earlier run's results and save them as they were.
    const bool saved_again = rows.bytes(2) == digest;
    if (objection.empty() && saved_again && !doubt.empty()) {
      objection = fmt::format(
          "found these bytes already there, where {}. Delete the file, and run again", doubt);
    } else if (objection.empty() && !saved_again && !rows.is_null(2) &&
               !passing.contains(rows.text(2))) {
      objection = "appended to a file that does not pass";
    }
    claim.pass = objection.empty();
    claim.reason =
        fmt::format("run {} {}", brief_id(claim.id),
                    claim.pass ? "is valid, and succeeded" + remarks_on(c, claim.id) : objection);
    if (!saved_again || found.runs.empty()) doubt = claim.pass ? "" : claim.reason;
    found.runs.push_back(std::move(claim));
  }
  std::ranges::reverse(found.runs);
  for (const Claim& claim : found.runs) {
    if (!claim.pass) continue;
    const std::vector<std::string> others = rival_claims(c, claim.id, digest);
    const auto rival = std::ranges::find_if(found.runs, [&](const Claim& other) {
      return !other.pass && std::ranges::binary_search(others, other.id);
    });
    found.pass = rival == found.runs.end();
    found.reason = found.pass
                       ? claim.reason
                       : rival->reason + ", and may have written it, for it overlapped run " +
                             brief_id(claim.id);
    if (found.pass) break;
  }
  if (found.reason.empty() && !found.runs.empty()) found.reason = found.runs[0].reason;
  return found;
}

}  // namespace

// Ticks order the runs of one ledger whatever its clock does.
std::vector<std::string> rival_claims(Connection& connection, const std::string& run,
                                      const std::string& digest) {
  return connection
      .query(
          "SELECT DISTINCT b.id FROM run_states a, run_outputs JOIN run_states b ON b.id = run"
          " WHERE a.id = ? AND digest = ? AND b.id != a.id"
          "   AND a.tick <= CAST(b.closed_by AS INTEGER) AND b.tick <= CAST(a.closed_by AS "
          "INTEGER) ORDER BY 1",
          run, digest)
      .texts();
}

Provenance Results::which(const fs::path& path, const Digest& digest,
                          const ResultGate& gate) const {
  Provenance found;
  database_->read([&](Connection& c) {
    // A beginning is shorter than what was made of it, so it is judged first.
    Query beginnings = c.query(
        "WITH RECURSIVE earlier (id) AS ("
        "  SELECT ?1 UNION SELECT appended_to FROM run_outputs JOIN earlier ON digest = id)"
        "SELECT id FROM earlier JOIN run_outputs ON digest = id WHERE id != ?1 GROUP BY id ORDER "
        "BY min(size_bytes)",
        digest.str());
    std::set<std::string> passing;
    for (const std::string& beginning : beginnings.texts()) {
      if (judge_content(c, beginning, gate, passing).pass) passing.insert(beginning);
    }
    found = judge_content(c, digest.str(), gate, passing);
    if (found.runs.empty()) found.reason = why_unknown(c, path);
  });
  found.path = as_utf8(path.native());
  return found;
}

}  // namespace runlock
