#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace runlock {

/// Each call gives the next piece, which lasts until the call after it. An empty piece is the end.
using ByteStream = std::function<std::string_view()>;

/// The whole of a stream; `what` names it in the refusal of more than `limit` bytes.
std::string drain(const ByteStream& stream, std::size_t limit, std::string_view what);

/// Reads a descriptor that stays the caller's.
ByteStream stream_of(int descriptor, std::string what);

}  // namespace runlock
