#pragma once

#include <cstdint>
#include <string>

namespace runlock {

/// Microseconds since 1970.
std::int64_t now();
/// Such as 2026-01-31T12:00:00.000000Z. These sort as text.
std::string time_text(std::int64_t microseconds);
/// The time_text of what a person typed: a date, a time, or an age such as 90m, 12h, 7d or 4w.
std::string parse_moment(const std::string& typed);

}  // namespace runlock
