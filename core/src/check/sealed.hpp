#pragma once

#include "check/tree.hpp"

namespace runlock {

/// Finds what the lock's sealed roots hold that it does not list, and notes their directories.
Findings check_sealed_roots(const Lock& lock, const Tree& tree, std::map<std::string, Note>& notes);

}  // namespace runlock
