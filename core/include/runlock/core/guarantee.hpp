#pragma once

#include <string>
#include <vector>

#include "runlock/core/json.hpp"

namespace runlock {

/// What one kind of evidence shows, and what it leaves open.
struct Guarantee {
  std::string evidence;
  std::string shows;
  std::string leaves_open;
};

Json to_json(const std::vector<Guarantee>& guarantees);

}  // namespace runlock
