#include "locks/refreeze.hpp"

#include <runlock/internal/lock_files.hpp>
#include <runlock/internal/text.hpp>
#include <runlock/workflow/freeze.hpp>

#include "locks/litter.hpp"

namespace runlock {
namespace {

fs::path spec_behind(const fs::path& lock) {
  fs::path spec = names_directory(lock)
                      ? lock / "instrument.yaml"
                      : fs::path(lock).replace_extension().replace_extension(".yaml");
  if (path_exists(spec)) return spec;
  fail(ErrorCode::bad_input, "--freeze needs the spec {}; `runlock init` writes one",
       shown_path(spec));
}

}  // namespace

void freeze_if_asked(const RunRequest& request, const Notify& notify) {
  if (!request.settings.has("freeze")) return;
  std::vector<fs::path> locks = request.locks;
  if (locks.empty())
    locks.push_back(path_exists("instrument.yaml") ? "." : nearest_lock_directory());
  for (const fs::path& lock : locks) {
    FreezeRequest wanted{.spec = spec_behind(lock),
                         .ledger = request.ledger,
                         .root = request.root,
                         .check = request.options.check};
    const FrozenLock before = load_lock(lock_path_for(wanted.spec), request.root);
    FreezeReport frozen;
    try {
      frozen = freeze(wanted, notify);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::version_conflict) throw;
      wanted.bump = "";
      frozen = freeze(wanted, {});  // The first try has given every notice.
    }
    if (!frozen.changed) continue;
    notify.news("froze " + printable(frozen.summary));
    const FrozenLock now = load_lock(frozen.path, request.root);
    if (before.lock && now.lock) tell_of_added_files(*before.lock, *now.lock, now.root, notify);
  }
}

}  // namespace runlock
