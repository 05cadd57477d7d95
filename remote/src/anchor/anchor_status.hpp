#pragma once

#include "runlock/internal/anchor.hpp"

namespace runlock {

constexpr const char* receipt_suffix = ".ots";
constexpr const char* token_suffix = ".tsr";

/// An anchor that has failed until more is known, for the receipt kept at `file`.
AnchorReceipt anchor_at(const fs::path& file);

/// How far `receipt` goes for `content`. One that is malformed, or about other bytes, has failed.
AnchorReceipt assess(const fs::path& file, std::string receipt, std::string_view content,
                     const TrustRoots& trust = {});

}  // namespace runlock
