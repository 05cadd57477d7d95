#pragma once

#include "runlock/analysis/version_diff.hpp"
#include "runlock/ledger/results.hpp"

namespace runlock {

/// Adds the text of `diff.changes`, up to about `most_bytes`; the files past that are lacking. With
/// no `after`, the later text is that of the files under the root of `before`.
void add_patch(VersionDiff& diff, const Results& results, const FrozenLock& before,
               const FrozenLock* after, std::size_t most_bytes = SIZE_MAX);

}  // namespace runlock
