#pragma once

#include <map>
#include <optional>
#include <runlock/core/scope_exit.hpp>
#include <set>
#include <vector>

#include "processes/fork_guard.hpp"
#include "runlock/internal/file.hpp"

namespace runlock {

/// Which answers are being computed in a run, so that two callers never pay for the same one. A
/// claim is written in the file LEDGER-runs/ID.lease, and names an answer by its locator.
class Claims {
 public:
  explicit Claims(fs::path path);

  /// Whether this caller got the right to compute the answer.
  bool claim(std::int64_t locator);
  void release(std::int64_t locator);
  /// Records, for as long as the result lives, that the holder of some claims waits for another.
  /// Returns nothing if that closes a circle, in which nobody would ever stop waiting.
  std::optional<ScopeExit> wait_for(std::int64_t locator, const std::vector<std::int64_t>& holding);
  void close();

 private:
  fs::path path_;
  Descriptor file_;
  /// The byte that this process locks to show that its claims stand.
  std::int64_t holder_ = 0;
  /// By locator, where each is written in the file; 0 if it is not.
  std::map<std::int64_t, off_t> claimed_;
  /// The bytes that are locked for wait_for(), once for each waiter.
  std::multiset<std::int64_t> waits_;
  ForkGuard guard_;
};

}  // namespace runlock
