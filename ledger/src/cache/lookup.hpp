#pragma once

#include "runs/run_state.hpp"

namespace runlock {

/// Whether a run may be served an entry, or what stands in the way.
enum class Standing { servable, held, quarantined, passed_over_by_mode };

/// `vouched_at` is what schema/served.sql gives for the entry, with 0 for null.
Standing standing_of(const RunState& reader, std::string_view writer, bool held,
                     std::int64_t vouched_at);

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

/// Chooses among the servable entries of a slot. It makes a single statement, so it needs no
/// transaction around it.
Lookup look_up(Connection& connection, const RunState& run, const Slot& slot);

}  // namespace runlock
