#include "http/byte_stream.hpp"

#include <unistd.h>

#include "runlock/internal/file.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {

std::string drain(const ByteStream& stream, std::size_t limit, std::string_view what) {
  std::string bytes;
  for (std::string_view piece = stream(); !piece.empty(); piece = stream()) {
    if (bytes.size() + piece.size() > limit) {
      fail(ErrorCode::remote, "{} is over the limit of {} bytes", what, limit);
    }
    bytes += piece;
  }
  return bytes;
}

ByteStream stream_of(int descriptor, std::string what) {
  return [descriptor, what = std::move(what), buffer = std::string(65536, '\0')]() mutable {
    ssize_t count = 0;
    while ((count = ::read(descriptor, buffer.data(), buffer.size())) < 0) {
      if (errno != EINTR) fail_errno("read", what);
    }
    return std::string_view(buffer).substr(0, count);
  };
}

}  // namespace runlock
