#pragma once

#include <map>
#include <optional>
#include <string>

namespace runlock {

using Metrics = std::map<std::string, double>;

/// How a replay's scores differ from the original's, such as "its accuracy is 0.9, not 0.7".
/// Nothing if they are the same, or if the original has none. Timings are not scores, and the order
/// of a list does not count, since harnesses write their items as they finish.
std::optional<std::string> difference_in_scores(const Metrics& original, const Metrics& replay);

}  // namespace runlock
