#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runlock/core/anchor.hpp"
#include "runlock/core/frozen_lock.hpp"
#include "runlock/internal/file.hpp"

namespace runlock {

/// An anchor, with the bytes of its receipt.
struct AnchorReceipt : Anchor {
  std::string receipt;
  /// Whether the call that returned it wrote the receipt.
  bool is_new = false;
};

/// Throws for a request that could never be met.
void check_timestamp_request(const TimestampRequest& request);
/// Throws unless the lock is frozen and matches its hash file.
void require_anchorable(const FrozenLock& lock);

/// Whether a receipt for the lock as it is now lies beside it.
bool has_anchor(const FrozenLock& lock);

/// A service that fails gives an anchor that has failed, not an error. A receipt that the same hash
/// file already has is kept, since the earlier one shows more.
std::vector<AnchorReceipt> request_anchors(const FrozenLock& lock, const TimestampRequest& request);
/// Contacts only the well-known calendars and those in `calendars`.
AnchorReceipt upgrade_anchor(const FrozenLock& lock, const std::vector<std::string>& calendars);
std::vector<AnchorReceipt> verify_anchors(const FrozenLock& lock, const TrustRoots& trust);

/// Whether it ends in .ots or .tsr.
bool is_receipt_name(const fs::path& path);
/// Checks a receipt against the file that it is named after.
AnchorReceipt verify_receipt(const fs::path& path, const TrustRoots& trust);

}  // namespace runlock
