// Where a ledger lives.
#include "sqlite/placement.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <runlock/internal/lock_files.hpp>
#include <runlock/internal/git.hpp>

#include "runlock/internal/linux.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/ledger/ledger.hpp"

namespace runlock {
void refuse_network_file_system(const fs::path& ledger) {
  fs::path directory = ledger.parent_path();
  while (!path_exists(directory)) directory = directory.parent_path();
  const std::string type = network_file_system(directory);
  if (type.empty()) return;
  fail(ErrorCode::ledger_refused,
       "the ledger {} is on a network file system ({}), where SQLite can lose data. Keep a ledger "
       "on each machine's own disk (set RUNLOCK_LEDGER), and combine them with `runlock backup` "
       "and `runlock merge`",
       shown_path(ledger), type);
}

void prepare_directory(const fs::path& ledger) {
  const fs::path directory = ledger.parent_path();
  try {
    make_directories(directory);
  } catch (const Error& error) {
    fail(error.code(),
         "{}. A run must be recorded somewhere: name a ledger in a directory that you may write, "
         "with RUNLOCK_LEDGER or --ledger",
         error.what());
  }
  if (directory.filename() != ".runlock") return;
  const fs::path ignore = directory / ".gitignore";
  const Descriptor file(::open(ignore.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file) write_all(file.get(), "*\n", ignore);
}

fs::path Ledger::locate() {
  const char* named = std::getenv("RUNLOCK_LEDGER");
  if (named != nullptr && *named != '\0') return real_path(named);
  if (const std::optional<fs::path> project = project_directory()) {
    return in_main_worktree(*project) / ".runlock/ledger.db";
  }
  const fs::path here = real_path(".");
  for (fs::path directory = here;; directory = directory.parent_path()) {
    if (path_exists(directory / ".runlock/ledger.db")) return directory / ".runlock/ledger.db";
    if (!directory.has_relative_path()) return nearest_lock_directory() / ".runlock/ledger.db";
  }
}

}  // namespace runlock
