#pragma once

#include <optional>
#include <vector>

#include "http/byte_stream.hpp"

namespace runlock {

/// Opens a tar archive, plain or under gzip or zstd, from its start. The stream may throw at its
/// end, and is always read that far before anything in it is believed.
using Layer = std::function<ByteStream()>;

/// The content of the file at `path` once `layers` are stacked, the last on top, with whiteouts and
/// links honoured. Layers below the one that settles it are never opened.
std::optional<std::string> read_from_layers(const std::vector<Layer>& layers,
                                            const std::string& path, std::size_t limit);

}  // namespace runlock
