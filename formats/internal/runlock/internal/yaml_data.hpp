#pragma once

#include <string_view>

#include "runlock/core/json.hpp"

namespace runlock {

/// A YAML document of results as JSON. NaN and infinity are as parse_python_json() gives them.
Json parse_yaml_data(std::string_view text, std::string_view source);

}  // namespace runlock
