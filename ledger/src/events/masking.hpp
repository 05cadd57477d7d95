#pragma once

#include <string>
#include <vector>

#include "runlock/core/finding.hpp"

namespace runlock {

/// A command as it is recorded: UTF-8, with what looks like a credential replaced by ***. It goes
/// by names and well-known shapes, so it cannot find every secret.
std::vector<std::string> masked(const std::vector<std::string>& command);

/// Findings as they are recorded. Those that quote a failed command's output are masked too.
Findings masked(Findings findings);

}  // namespace runlock
