#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "runlock/core/json.hpp"

namespace runlock {

void write_json(std::string& out, const Json& value, JsonStyle style);
void write_json_string(std::string& out, std::string_view text, JsonStyle style);
/// Lays compact JSON out over lines, two spaces a level, as Go's json.Indent does.
std::string indent_json(std::string_view compact);

/// As Json::parse, but the items of the top-level member `streamed` go to `take` one at a time and
/// leave that array empty. A lock's entries would not fit in memory as a tree.
Json parse_json_streaming(std::string_view text, std::string_view source, std::string_view streamed,
                          const std::function<void(const Json&)>& take);

/// As Json::parse, for text that starts on line `first_line` of its file.
Json parse_json_at(std::string_view text, std::string_view source, std::size_t first_line);

/// The members of a JSON object in their order, each with its value as text without white space.
/// Nested members keep their order too, and numbers their spelling. A name may come twice.
std::vector<std::pair<std::string, std::string>> members_in_order(std::string_view text,
                                                                  std::string_view source);

/// The line of the member or item at `path` (keys and decimal indexes); 1 when it is not there.
/// It reads the text again, so positions cost nothing until a message needs one.
std::size_t json_line_of(std::string_view text, const std::vector<std::string>& path);

}  // namespace runlock
