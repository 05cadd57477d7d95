#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runlock/core/lock.hpp"

namespace runlock {

/// A check waits for its lock to be read, and a lock is nearly all entries, laid out as runlock
/// writes them. This takes those at a tenth of a JSON parser's cost, and returns the rest of the
/// text. For any other layout, an escape or a flaw it returns nothing, and the parser has the last
/// word.
std::optional<std::string> take_plain_entries(std::string_view text, std::vector<Entry>& entries);

}  // namespace runlock
