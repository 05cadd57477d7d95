#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "runlock/core/json.hpp"

namespace runlock {

/// Lets `rewrite`, which reads and writes strict JSON, take what Python's json writes besides: NaN,
/// Infinity, and half of a surrogate pair. They come out as Python would write them. Strict text is
/// given to `rewrite` as it is.
std::string rewrite_python_json(std::string_view text,
                                const std::function<std::string(std::string_view)>& rewrite);

/// As Json::parse, for a reader with no use for those values, which become strings with a NUL.
Json parse_python_json(std::string_view text, std::string_view source);

}  // namespace runlock
