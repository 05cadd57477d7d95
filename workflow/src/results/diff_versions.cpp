// What changed between two versions, or between one and the files here.
#include <algorithm>

#include "runlock/internal/file.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runlock/internal/patch.hpp"
#include "runlock/workflow/results.hpp"

namespace runlock {
namespace {

bool names_version(const fs::path& name) {
  return !name.empty() && !path_exists(name) && !name.has_parent_path() &&
         name.extension() != ".json" && name.extension() != ".yaml";
}

}  // namespace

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
