#pragma once

#include <string>
#include <vector>

#include "runlock/core/change.hpp"

namespace runlock {

struct VersionDiff {
  std::vector<Change> changes;
  /// A unified diff of the files that changed.
  std::string patch;
  /// Those that it leaves out, because the ledger does not keep them.
  std::vector<std::string> lacking;
};

Json to_json(const VersionDiff& diff);
}  // namespace runlock
