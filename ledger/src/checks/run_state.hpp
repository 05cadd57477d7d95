#pragma once

#include "cache/caching_run.hpp"
#include "runlock/internal/inspect.hpp"

namespace runlock {

/// What the later checks of a run compare with.
struct Baseline {
  Apparatus apparatus;
  /// Absent when the preflight was made on another machine.
  std::optional<Notes> notes;
};

/// What a process brings to a run that it did not begin.
struct Joining {
  CheckOptions check;
  /// Where the files are now; empty when they have not moved.
  fs::path root;
};

/// What the handles on one run share. To the cache's part it adds what the later checks need.
struct RunState : CachingRun {
  using CachingRun::CachingRun;

  /// Loads the locks and notes if this process did not begin the run. A process that joins only to
  /// use the cache never pays for them.
  const Baseline& baseline();

  std::map<std::string, Attribution> recovered;

  /// Absent in the process that began the run.
  std::optional<Joining> joining;
  /// Set by Ledger::begin, or else by the first call of baseline().
  std::optional<Baseline> loaded;
  std::once_flag loading;

  /// The top of the apparatus, kept open by the process that began the run in order to follow it.
  Descriptor top;
};

}  // namespace runlock
