#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace runlock::analysis {

/// Takes one record of RFC 4180 from the start of a text whose lines end in LF. Returns false if
/// its quotes are out of place.
bool take_record(std::string_view& text, char separator, std::vector<std::string>& cells);

}  // namespace runlock::analysis
