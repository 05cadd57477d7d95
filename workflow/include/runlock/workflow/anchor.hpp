#pragma once

#include <filesystem>
#include <vector>

#include "runlock/core/anchor.hpp"
#include "runlock/workflow/notice.hpp"

// Outside timestamps on a lock. `lock` is a lock or a directory with one, and the lock here when it
// is empty. A service that fails gives an anchor that has failed, not an error.
namespace runlock {

/// Asks for timestamps, keeps the receipts beside the lock, and records each in the ledger.
std::vector<Anchor> anchor_lock(const std::filesystem::path& lock, const TimestampRequest& request,
                                const std::filesystem::path& ledger);

/// Completes a pending receipt. It contacts only the well-known calendars and those named.
Anchor upgrade_lock_anchor(const std::filesystem::path& lock,
                           const std::vector<std::string>& calendars,
                           const std::filesystem::path& ledger);

/// Checks a lock's receipts, or the one receipt that `lock` names. If the ledger exists, those of
/// a lock that are verified are recorded in it.
std::vector<Anchor> verify_lock_anchors(const std::filesystem::path& lock, const TrustRoots& trust,
                                        const std::filesystem::path& ledger, const Notify& notify);

}  // namespace runlock
