
#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/lock_files.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

FrozenLock readable_lock(const std::string& where, const Arguments& arguments) {
  FrozenLock lock = load_lock(where, arguments.text("--root"));
  if (lock.document.empty()) {
    fail(ErrorCode::bad_input, "cannot compare {}: {}", shown_path(lock.path),
         lock.findings.at(0).detail);
  }
  return lock;
}

std::vector<Change> between(const FrozenLock& before, const FrozenLock& after) {
  if (before.lock && after.lock) return diff_locks(*before.lock, *after.lock);
  if (before.plan && after.plan) return diff_locks(*before.plan, *after.plan);
  fail(ErrorCode::bad_input, "one is a plan and the other an instrument lock; name two of a kind");
}

int diff(const Arguments& arguments) {
  const FrozenLock lock = readable_lock(arguments.text("LOCK"), arguments);
  if (lock.plan && !arguments.has("OTHER")) {
    fail(ErrorCode::bad_input,
         "a plan has no worktree; name a second plan, or review this one with `runlock show {}`",
         shown_path(lock.path));
  }
  const std::vector<Change> changes =
      arguments.has("OTHER") ? between(lock, readable_lock(arguments.text("OTHER"), arguments))
                             : diff_worktree(lock, read_check(arguments));
  if (arguments.has("--json")) {
    print_json(to_json(changes));
  } else {
    print("{}\n{}", changes.empty() ? "no differences" : count_of(changes.size(), "difference"),
          describe(changes, changes.size()));
  }
  return changes.empty() ? status::success : status::negative;
}

}  // namespace

Command diff_command() {
  return {
      "diff",
      "List what differs between two locks, or a lock and the worktree",
      "Files are grouped by role. It exits 1 when something differs. It does not read the spec;\n"
      "`freeze --check` does.",
      "runlock diff\nrunlock diff old.lock.json instrument.lock.json\nrunlock diff run-003 run-004",
      Options{{"LOCK", "", "a lock, or a directory with one; default: the one here"},
              {"OTHER", "", "the later lock; default: the worktree"},
              {"--root", "DIR", "the worktree; default: the lock's directory"}} +
          extractor_option() + json_option(),
      diff};
}

}  // namespace runlock::cli
