#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runlock/core/frozen_lock.hpp"
#include "runlock/internal/file.hpp"

namespace runlock {

enum class AnchorStatus {
  failed,
  pending,   ///< A calendar's promise.
  attested,  ///< It names a Bitcoin block or a time, and that has not been checked.
  verified,  ///< It was checked against a header or a certificate that the user named.
};
std::string_view name_of(AnchorStatus status);

/// One receipt, and how far it has come.
struct Anchor {
  /// "opentimestamps" or "rfc3161".
  std::string method;
  fs::path file;
  AnchorStatus status = AnchorStatus::failed;
  /// The status in a sentence.
  std::string detail;
  /// The time by which the hash existed, in UTC, when the receipt or a header gives one.
  std::optional<std::string> time;
  std::vector<std::string> remarks;
  /// The calendars that have promised, and the blocks named as {height, merkle_root}.
  std::vector<std::string> calendars;
  Json::Array blocks;
  std::string receipt;
  /// Whether the call that returned it wrote the receipt.
  bool is_news = false;

  /// For events and for --json.
  [[nodiscard]] Json details() const;
};

struct StampRequest {
  /// With neither these nor a `tsa`, the public calendars are asked.
  std::vector<std::string> calendars;
  std::optional<std::int64_t> answers;
  std::optional<std::string> tsa;
};

/// What the user trusts. Nothing is contacted unless it is named here.
struct TrustRoots {
  std::optional<std::string> headers;
  std::optional<std::string> node;
  std::optional<std::string> explorer;
  std::optional<std::string> ca;
};

/// Throws for a request that could never be met.
void check_stamp_request(const StampRequest& request);
/// Throws unless the lock is frozen and matches its hash file.
void require_anchorable(const FrozenLock& lock);

/// A service that fails gives an anchor that has failed, not an error. A receipt that the same hash
/// file already has is kept, since the earlier one shows more.
std::vector<Anchor> stamp_anchors(const FrozenLock& lock, const StampRequest& request);
/// Contacts only the well-known calendars and those in `calendars`.
Anchor upgrade_anchor(const FrozenLock& lock, const std::vector<std::string>& calendars);
std::vector<Anchor> verify_anchors(const FrozenLock& lock, const TrustRoots& trust);

/// Whether it ends in .ots or .tsr.
bool is_receipt_name(const fs::path& path);
/// Checks a receipt against the file that it is named after.
Anchor verify_receipt(const fs::path& path, const TrustRoots& trust);

}  // namespace runlock
