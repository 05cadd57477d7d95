#pragma once

#include "check/reading.hpp"
#include "check/tree.hpp"

namespace runlock {

/// Finds what the lock's sealed roots hold that it does not list, and notes their directories.
Findings check_sealed_roots(const Lock& lock, const Tree& tree, std::map<std::string, Note>& notes,
                            PlainFiles* plain = nullptr);

/// Where among those notes a directory's ignored names are summed up. It is no file's path.
inline std::string ignored_names_in(const std::string& directory) {
  return "//ignored/" + directory;
}

}  // namespace runlock
