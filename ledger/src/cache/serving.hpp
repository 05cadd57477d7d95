#pragma once

#include <span>

#include "cache/lookup.hpp"

namespace runlock {

/// The value to serve. The dependency on its writer is on the disk before it is returned, so that
/// revoking the writer reaches this run whatever happens next. Given `must_wait`, it sets that and
/// serves nothing instead of waiting to record the dependency.
std::optional<Value> serve(CachingRun& run, const Wanted& wanted, bool* must_wait = nullptr);

/// Adds to `values` what serve() would give for the first of these. It stops at one that serve()
/// must record something for.
void serve_at_once(CachingRun& run, std::span<const Wanted> wanted,
                   std::vector<std::optional<Value>>& values);

}  // namespace runlock
