#pragma once

namespace runlock {

/// Whether only runlock uses this copy of SQLite, as in a wheel and in the Python module.
bool has_own_sqlite();

/// For a copy of SQLite that only runlock uses, in a process that may have Python's copy too.
///
/// POSIX locks belong to the process. So two copies do not see each other's locks, and either drops
/// the other's by closing the file; then one deletes a log that the other is writing, and the
/// ledger is corrupt. After this call our copy locks by open file description, which conflicts with
/// a POSIX lock even in one process, and it closes no database or index while anyone has a lock on
/// it.
void use_private_locks();

}  // namespace runlock
