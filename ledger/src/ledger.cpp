// Opening a ledger, and its upkeep as a file.
#include "runlock/ledger/ledger.hpp"

#include <unistd.h>

#include "events/derive.hpp"
#include "runlock/internal/sha256.hpp"
#include "runlock/internal/text.hpp"
#include "sqlite/database.hpp"

namespace runlock {

Ledger Ledger::create(const fs::path& path) {
  return Ledger(std::make_shared<Database>(path, true));
}

Ledger Ledger::open(const fs::path& path) {
  return Ledger(std::make_shared<Database>(path, false));
}

const fs::path& Ledger::path() const { return database_->path(); }

void Ledger::rebuild() const {
  database_->write(Durability::power_loss, [](Connection& c) {
    reset_derived(c);
    derive_all(c);
  });
}

void Ledger::backup(const fs::path& target) const {
  const fs::path final_path = real_path(target);
  // A log left by an earlier ledger of that name would be replayed into the new file.
  for (const fs::path& path : {final_path, fs::path(final_path.native() + "-wal")}) {
    if (path_exists(path))
      fail(ErrorCode::bad_input, "{} exists; name a new file", shown_path(path));
  }
  make_directories(final_path.parent_path());
  const fs::path temporary = final_path.parent_path() / (".runlock-" + to_hex(random_bytes(6)));
  try {
    // Copying the file would miss what is still in the write-ahead log.
    database_->peek([&](Connection& c) { c.run("VACUUM INTO ?", temporary.native()); });
    sync_path(temporary);
    if (::rename(temporary.c_str(), final_path.c_str()) != 0) fail_errno("write", final_path);
    sync_path(final_path.parent_path());
  } catch (const Error& error) {
    ::unlink(temporary.c_str());
    fail(error.code(), "cannot write the backup {}: {}", shown_path(final_path), error.what());
  }
}

}  // namespace runlock
