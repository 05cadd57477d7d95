#pragma once

#include "checks/run_state.hpp"

namespace runlock {

enum class Phase { checkpoint, postflight, late_postflight };

/// Reads a run's apparatus again, for a later check. Throws if what it saw must not be recorded.
Inspection reinspect(RunState& run, Phase phase);

}  // namespace runlock
