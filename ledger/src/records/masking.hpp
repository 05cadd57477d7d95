#pragma once

#include <map>
#include <string>

#include "runlock/core/finding.hpp"

namespace runlock {

/// Labels as they are recorded, with *** for each secret.
std::map<std::string, std::string> masked_labels(std::map<std::string, std::string> labels);

/// Findings as they are recorded. Those that quote a failed command's output have it masked.
Findings masked_findings(Findings findings);

}  // namespace runlock
