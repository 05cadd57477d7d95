#pragma once

#include "runs/run_state.hpp"

namespace runlock {

/// The entry that a run would be served from a slot.
struct Served {
  Value value;
  /// The run that wrote it.
  std::string source;
};

struct Lookup {
  bool run_is_closed = false;
  std::optional<Served> served;
  /// The highest generation among all of the slot's entries; -1 when it has none.
  std::int64_t generation = -1;
};

/// The one place that decides what may be served. It makes a single statement, so it needs no
/// transaction around it.
Lookup look_up(Connection& connection, const RunState& run, const Slot& slot);

}  // namespace runlock
