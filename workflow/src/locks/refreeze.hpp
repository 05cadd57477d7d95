#pragma once

#include <runlock/workflow/run.hpp>

namespace runlock {

/// Under the setting `freeze`, freezes the spec of each of a run's locks. A version that has a
/// name, and other content under it, is bumped.
void freeze_if_asked(const RunRequest& request, const Notify& notify);

}  // namespace runlock
