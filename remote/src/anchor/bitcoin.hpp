#pragma once

#include <ctime>

#include "runlock/internal/anchor.hpp"

namespace runlock {

struct BlockHeader {
  /// In the header's own byte order, which is the reverse of how it is shown.
  std::string merkle_root;
  std::time_t time = 0;
  /// The file or address that it came from.
  std::string source;
};

/// The header at `height` according to each source that the user named and that has it.
std::vector<BlockHeader> headers_at(std::uint64_t height, const TrustRoots& trust);

}  // namespace runlock
