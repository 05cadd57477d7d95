#pragma once

#include <cstdint>

#include "http/byte_stream.hpp"

namespace runlock {

struct TarMember {
  enum Type { file, directory, symbolic_link, hard_link, other } type = other;
  std::string path;
  /// Where a link points.
  std::string target;
  std::int64_t size = 0;
};

/// Calls `visit` with each member and a stream of its content, and then reads `archive` to its end.
void read_tar(const ByteStream& archive,
              const std::function<void(const TarMember&, const ByteStream&)>& visit);

}  // namespace runlock
