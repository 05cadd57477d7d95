#include "sqlite/database.hpp"

#include "runlock/internal/text.hpp"
#include "sqlite/placement.hpp"

namespace runlock {

void in_transaction(Connection& connection, std::string_view begin, const Database::Work& work) {
  connection.run(begin);
  try {
    work(connection);
    connection.run("COMMIT");
  } catch (...) {
    connection.roll_back();
    throw;
  }
}

Database::Database(const fs::path& path, bool create, Migrations migrations)
    : path_(real_path(path)),
      migrations_(migrations),
      write_lock_(path_),
      guard_([this] { close(); }, {}) {
  if (create) refuse_network_file_system(path_);
  if (!path_exists(path_)) {
    if (!create) fail(ErrorCode::not_found, "there is no ledger at {}", shown_path(path_));
    prepare_directory(path_);
  }
  const std::lock_guard locked(guard_);
  connection(create);
}

Database::~Database() {
  const std::lock_guard locked(guard_);
  presence_.withdraw();
  close();
}

// The last connection to close checkpoints without the write lock. That is safe: SQLite does it
// only with the file to itself.
void Database::close() noexcept {
  connection_.reset();
  durability_.reset();
  write_lock_.close();
}

Connection& Database::connection(bool create) {
  if (connection_) return *connection_;
  if (!create && !path_exists(path_)) {
    fail(ErrorCode::not_found, "the ledger {} has been deleted", shown_path(path_));
  }
  auto opened = std::make_unique<Connection>(path_, create);
  if (opened->was_empty() && !create) {
    fail(ErrorCode::not_found, "there is no ledger at {}: the file is empty", shown_path(path_));
  }
  if (opened->was_wal()) refuse_network_file_system(path_);
  if (opened->was_empty() || needs_migration(*opened, migrations_)) upgrade(*opened);
  opened->script("PRAGMA cache_size = -32768");
  opened->guard_side_files();
  if (opened->was_wal()) presence_.announce(path_);
  connection_ = std::move(opened);
  return *connection_;
}

void Database::upgrade(Connection& opened) {
  const std::lock_guard locked(write_lock_);
  // A new file gets its whole header in one transaction, before the switch to WAL, so the file
  // alone always shows whose it is. BEGIN IMMEDIATE would settle that header before auto_vacuum,
  // which lets prune give space back in short steps, could be set.
  const bool is_new = opened.integer("PRAGMA page_count") == 0;
  in_transaction(opened, is_new ? "BEGIN" : "BEGIN IMMEDIATE", [&](Connection& c) {
    if (is_new) c.script("PRAGMA auto_vacuum = INCREMENTAL");
    migrate(c, migrations_);
  });
}

void Database::peek(const Work& work) {
  const std::lock_guard locked(guard_);
  work(connection());
}

void Database::read(const Work& work) {
  const std::lock_guard locked(guard_);
  in_transaction(connection(), "BEGIN", work);
}

void Database::read_apart(const Work& work) {
  const std::lock_guard locked(guard_);
  Connection apart(path_);
  apart.script("PRAGMA cache_size = -32768; PRAGMA temp.cache_size = -32768; BEGIN");
  work(apart);
}

void Database::shrink() {
  const std::lock_guard locked(guard_);
  Connection& open = connection();
  const std::lock_guard writing(write_lock_);
  open.script("PRAGMA busy_timeout = 200");
  open.script(fmt::format("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = {}",
                          lock_timeout().count()));
}

void Database::write(Durability durability, const Work& work) {
  const std::lock_guard locked(guard_);
  Connection& open = connection();
  if (!durability_) refuse_network_file_system(path_);
  const std::lock_guard writing(write_lock_);
  if (!durability_) {
    // Folding the log into the file syncs twice, which every 1,000 pages is a large part of a put.
    open.script(
        "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864;"
        "PRAGMA wal_autocheckpoint = 8000; SELECT 1 FROM sqlite_master LIMIT 1");
    open.guard_side_files();
    presence_.announce(path_);
  }
  if (durability_ != durability) {
    open.script(durability == Durability::kill ? "PRAGMA synchronous = NORMAL"
                                               : "PRAGMA synchronous = FULL");
    durability_ = durability;
  }
  // SQLite would go on writing to the deleted file, and acknowledge what nobody can read.
  if (open.has_moved()) {
    fail(ErrorCode::io, "the ledger {} was deleted or replaced while it was open",
         shown_path(path_));
  }
  // IMMEDIATE, because a read that turns into a write is refused at once instead of waiting.
  in_transaction(open, "BEGIN IMMEDIATE", work);
}

}  // namespace runlock
