#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

int diff_them(const Arguments& arguments) {
  CheckRequest request = read_check_request(arguments);
  request.locks = {arguments.text("LOCK")};
  if (arguments.has("OTHER")) request.locks.emplace_back(arguments.text("OTHER"));
  const std::vector<Change> changes = diff(request);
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
      diff_them};
}

}  // namespace runlock::cli
