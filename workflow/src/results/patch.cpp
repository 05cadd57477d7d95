// What changed between versions, as text. The program `diff` does the comparing.
#include "results/patch.hpp"

#include <algorithm>

#include "runlock/core/secrets.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/linux.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runlock/internal/process.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

std::string unified_diff(const Change& change, std::string_view before, std::string_view after) {
  const Descriptor file = file_in_memory(before);
  const std::string name = printable(change.name);
  const Captured made =
      capture({.argv = {"diff", "-u", "--label",
                        change.change == "added" ? "/dev/null" : "a/" + name, "--label",
                        change.change == "removed" ? "/dev/null" : "b/" + name, "/dev/fd/3", "-"},
               .descriptors = {{3, file.get()}}},
              after, limits::extractor_bytes);
  if (made.status > 1)
    fail(ErrorCode::io, "a patch needs the program diff, which {}", made.failure());
  return made.output;
}

bool names_version(const fs::path& name) {
  return !name.empty() && !path_exists(name) && !name.has_parent_path() &&
         name.extension() != ".json" && name.extension() != ".yaml";
}

}  // namespace

void add_patch(VersionDiff& diff, const Results& results, const FrozenLock& before,
               const FrozenLock* after, std::size_t most_bytes) {
  using Text = std::optional<std::string>;
  const auto old_files = results.stored_files(before);
  const auto new_files = after != nullptr ? results.stored_files(*after) : decltype(old_files)();
  const auto stored = [&](const auto& files, const std::string& path) {
    return files.contains(path) ? Text(results.stored_file(files.at(path))) : Text();
  };
  for (const Change& change : diff.changes) {
    if (!parse_role(change.group)) continue;
    const Text old_text = change.change == "added" ? "" : stored(old_files, change.name);
    Text new_text = change.change == "removed" ? "" : stored(new_files, change.name);
    // A file that is new in the worktree is left out, for it may be one that is never stored.
    if (after == nullptr && old_text && change.change == "changed")
      new_text = read_file_if_present(before.root / change.name, limits::extractor_bytes);
    if (new_text && holds_secret(*new_text)) new_text.reset();
    const Text text =
        old_text && new_text && !holds_secret(*old_text) && diff.patch.size() < most_bytes
            ? unified_diff(change, *old_text, *new_text)
            : Text();
    if (text && text->size() <= most_bytes) {
      diff.patch += *text;
    } else {
      diff.lacking.push_back(change.name);
    }
  }
}

Json to_json(const VersionDiff& diff) {
  return Json::Object{{"changes", to_json(diff.changes)},
                      {"patch", as_utf8(diff.patch)},
                      {"lacking", diff.lacking}};
}

VersionDiff diff_versions(const DiffRequest& request) {
  const CheckRequest& check = request.check;
  const bool needs_ledger =
      request.wants_patch ||
      (path_exists(request.ledger) && std::ranges::any_of(check.locks, names_version));
  if (!needs_ledger) return {diff(check)};
  const Results results(Ledger::open(request.ledger));
  std::vector<FrozenLock> locks;
  for (const fs::path& name : check.locks.empty() ? std::vector<fs::path>(1) : check.locks) {
    FrozenLock& lock =
        locks.emplace_back(names_version(name) ? results.lock_of(name, request.instrument)
                                               : load_lock(name, check.root));
    if (!names_version(name)) continue;
    lock.root = check.root.empty() ? nearest_lock_directory() : real_path(check.root);
    lock.path = lock.root / "instrument.lock.json";
  }
  VersionDiff found{diff_loaded(locks, check.options)};
  if (request.wants_patch)
    add_patch(found, results, locks[0], locks.size() > 1 ? &locks[1] : nullptr);
  return found;
}

}  // namespace runlock
