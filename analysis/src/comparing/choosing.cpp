// From what a user calls a side to its runs.
#include <algorithm>

#include "comparing/pairing.hpp"
#include "runlock/internal/git.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/results.hpp"

namespace runlock::analysis {
namespace {

/// Of more runs than this, a side has the newest.
constexpr std::size_t most_runs = 200;

template <typename Find>
auto unless_unknown(const Find& find) -> std::optional<decltype(find())> {
  try {
    return find();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    return std::nullopt;
  }
}

/// A lock that was committed without being frozen again is that of other content.
void refuse_if_stale(const fs::path& directory, const std::string& commit,
                     const std::string& revision, const Lock& lock) {
  std::vector<const Entry*> asked;
  std::string names;
  std::uint64_t bytes = 0;
  for (const Entry& entry : lock.entries) {
    if (!entry.extractor.empty() || entry.path.find('\n') != std::string::npos ||
        entry.size_bytes > limits::mebibyte ||
        (bytes += entry.size_bytes + 100) > 32 * limits::mebibyte)
      continue;
    asked.push_back(&entry);
    names += fmt::format("{}:./{}\n", commit, entry.path);
  }
  const Captured listed = run_git(directory, {"cat-file", "--batch=%(objectsize)"}, names);
  std::string_view rest = listed.output;
  for (const Entry* entry : asked) {
    const std::string_view head = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), head.size() + 1));
    if (head.empty() || head.ends_with("missing")) continue;
    const std::string_view content = rest.substr(0, std::stoull(std::string(head)));
    rest.remove_prefix(std::min(rest.size(), content.size() + 1));
    // Git may keep a pointer in a file's place, a link's target, or other line ends.
    std::string with_crlf;
    for (const char c : content) with_crlf.append(c == '\n' ? "\r" : "").append(1, c);
    if (Digest::of(content) == entry->digest || Digest::of(with_crlf) == entry->digest ||
        content.starts_with("version https://") || fs::is_symlink(directory / entry->path))
      continue;
    fail(ErrorCode::bad_input,
         "the lock that {} has is not that of its {}; freeze there, and commit the lock, or name a "
         "version instead",
         printable(revision), printable(entry->path));
  }
}

/// The digest of the lock that was committed at a revision; nothing if git knows no such revision.
std::optional<std::string> lock_at_revision(const std::string& revision) {
  const fs::path directory = nearest_lock_directory();
  if (revision.starts_with('-') || !top_of_repository(directory)) return std::nullopt;
  const Captured found =
      run_git(directory, {"rev-parse", "--verify", "--quiet", revision + "^{commit}"});
  if (found.status != 0) return std::nullopt;
  const std::string commit(trim(found.output));
  const Captured text =
      run_git(directory, {"cat-file", "blob", commit + ":./instrument.lock.json"});
  if (text.status != 0)
    fail(ErrorCode::not_found,
         "{} has no instrument.lock.json here; commit the lock with each edit",
         printable(revision));
  const Lock lock = parse_lock(text.output, revision + ":instrument.lock.json");
  refuse_if_stale(directory, commit, revision, lock);
  return lock_digest(lock).str();
}

std::vector<std::optional<std::string>> digests_of(const RunRecord& run) {
  std::vector<std::optional<std::string>> digests(run.locks.size());
  std::ranges::transform(run.locks, digests.begin(), &LockRecord::digest);
  std::ranges::sort(digests);
  return digests;
}

}  // namespace

std::optional<Side> side_of(const Ledger& ledger, const std::string& name,
                            const std::vector<RunRecord>& runs, const Side* like) {
  const ScoreRecords records(ledger);
  const bool any_has_metrics = std::ranges::any_of(
      runs, [](const RunRecord& run) { return run.reliable && !run.metrics.empty(); });
  std::vector<RunFacts> counted;
  std::vector<std::string> left_out;
  for (const RunRecord& run : runs) {
    if (run.attribution == Attribution::refused ||
        (run.reliable && any_has_metrics && run.metrics.empty()))
      continue;
    if (!run.reliable)
      left_out.push_back(
          fmt::format("run {} is not reliable ({})", brief_id(run.id), run.doubts[0].kind));
    if (run.reliable) counted.push_back(records.facts(run.id));
  }
  if (counted.empty()) return std::nullopt;
  const auto locks = digests_of(counted[0]);
  Conditions conditions = conditions_of(counted[0]);
  if (like != nullptr) {
    const Conditions wanted = conditions_of(like->latest());
    if (std::ranges::any_of(counted, [&](const RunFacts& run) {
          return digests_of(run) == locks && conditions_of(run) == wanted;
        }))
      conditions = wanted;
  }
  std::erase_if(counted, [&](const RunFacts& run) {
    const char* other = digests_of(run) != locks ? "another lock"
                        : conditions_of(run) != conditions
                            ? "other models, settings or unlocked files"
                            : nullptr;
    if (other != nullptr) left_out.push_back(fmt::format("run {} had {}", brief_id(run.id), other));
    return other != nullptr;
  });
  if (runs.size() == most_runs)
    left_out.push_back(fmt::format("any run before the newest {}", most_runs));
  return Side(ledger, name, std::move(counted), std::move(left_out));
}

Side side_named(const Ledger& ledger, const std::string& name, const Side* like) {
  const ScoreRecords records(ledger);
  if (trim(name).empty())
    fail(ErrorCode::bad_input,
         "a side's name is empty; give a run, a version, a git revision or a label");
  RunFilter filter{.limit = most_runs};
  const auto version =
      name == "last" ? std::nullopt : unless_unknown([&] { return Results(ledger).lock_of(name); });
  const bool may_be_run =
      name == "last" || lower_case(name).find_first_not_of("0123456789abcdef") == std::string::npos;
  const auto equals = name.find('=');
  if (version) {
    filter.digest = Digest::of(version->document).str();
  } else if (const auto run =
                 may_be_run ? unless_unknown([&] { return records.facts(name); }) : std::nullopt) {
    return {ledger, "run " + brief_id(run->id), {*run}};
  } else if (equals != std::string::npos) {
    filter.labels[name.substr(0, equals)] = name.substr(equals + 1);
  } else if (filter.digest = lock_at_revision(name); !filter.digest) {
    fail(ErrorCode::not_found,
         "'{}' is no run, version, label or git revision; `runlock runs` and `runlock versions` "
         "list them",
         printable(name));
  }
  const std::vector<RunRecord> runs = Reports(ledger).runs(filter);
  if (runs.empty())
    fail(ErrorCode::not_found,
         "the ledger has no run of {}; run it with `runlock run`, or fetch its runs with `runlock "
         "sync`",
         printable(name));
  if (std::optional<Side> side = side_of(ledger, name, runs, like)) return std::move(*side);
  return {ledger, name, {records.facts(runs[0].id)}};
}

std::optional<Side> version_before(const Ledger& ledger, const Side& side) {
  const auto before = [&](const Side& later) -> std::optional<Side> {
    const std::optional<std::string> digest = ScoreRecords(ledger).lock_before(later.latest().id);
    if (!digest) return std::nullopt;
    return side_of(ledger, Results(ledger).lock_of(*digest).version(),
                   Reports(ledger).runs({.digest = digest, .limit = most_runs}), &side);
  };
  std::optional<Side> nearest = before(side);
  std::optional<Side> earlier;
  const Side* last = nearest ? &*nearest : nullptr;
  // Versions may have been run in turns, so the search needs an end.
  for (int step = 0; step < 10 && last != nullptr && differ_only_in_gates(*last, side); ++step) {
    earlier = before(*last);
    last = earlier ? &*earlier : nullptr;
  }
  const bool is_other = earlier && digests_of(earlier->latest()) != digests_of(side.latest());
  return is_other ? std::move(earlier) : std::move(nearest);
}

}  // namespace runlock::analysis
