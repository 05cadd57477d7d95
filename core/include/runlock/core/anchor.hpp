#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runlock/core/json.hpp"

namespace runlock {

enum class AnchorStatus {
  failed,
  pending,   ///< A calendar's promise.
  attested,  ///< It names a Bitcoin block or a time, and that has not been checked.
  verified,  ///< It was checked against a header or a certificate that the user named.
};
std::string_view name_of(AnchorStatus status);

struct BitcoinBlock {
  std::uint64_t height = 0;
  std::string merkle_root;
};

/// One outside timestamp on a lock's hash file, and how far it has come.
struct Anchor {
  /// "opentimestamps" or "rfc3161".
  std::string method;
  /// Where its receipt is kept, as shown_path() gives it.
  std::string file;
  AnchorStatus status = AnchorStatus::failed;
  /// The status in a sentence.
  std::string detail;
  /// The time by which the hash existed, in UTC, when the receipt or a header gives one.
  std::optional<std::string> time;
  std::vector<std::string> remarks;
  /// The calendars that have promised, and the blocks that the receipt names.
  std::vector<std::string> calendars;
  std::vector<BitcoinBlock> blocks;
};

Json to_json(const std::vector<Anchor>& anchors);

/// Whom to ask for a timestamp.
struct TimestampRequest {
  /// With neither these nor a `tsa`, the public calendars are asked.
  std::vector<std::string> calendars;
  std::optional<std::int64_t> answers;
  std::optional<std::string> tsa;
};

/// What the user trusts when a receipt is verified. Nothing is contacted unless it is named here.
struct TrustRoots {
  std::optional<std::string> headers;
  std::optional<std::string> node;
  std::optional<std::string> explorer;
  std::optional<std::string> ca;
};

}  // namespace runlock
