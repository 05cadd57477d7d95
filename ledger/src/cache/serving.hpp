#pragma once

#include "cache/lookup.hpp"

namespace runlock {

/// The value to serve. The dependency on its writer is on the disk before it is returned, so that
/// revoking the writer reaches this run whatever happens next. Given `must_wait`, it sets that and
/// serves nothing instead of waiting to record the dependency.
std::optional<Value> serve(RunState& run, const Wanted& wanted, bool* must_wait = nullptr);

}  // namespace runlock
