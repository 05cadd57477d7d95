#pragma once

#include <runlock/internal/file.hpp>

namespace runlock {

// Deleting rows takes room on the disk before it gives any back: the deletion goes into the
// write-ahead log, and the log cannot be emptied until the file has grown to hold all that it says.
// So a large ledger keeps a reserve, LEDGER-reserve, for a prune to spend. And on a disk that is
// nearly full, the log is kept short enough for that reserve to hold it.

/// Whether the ledger's disk is nearly full.
bool is_short_of_room(const fs::path& ledger);
/// Makes the reserve, if the ledger is large enough to be worth pruning and there is room for it.
void keep_reserve(const fs::path& ledger) noexcept;
/// Gives the reserve back to the disk, if that is nearly full.
void spend_reserve(const fs::path& ledger);

}  // namespace runlock
