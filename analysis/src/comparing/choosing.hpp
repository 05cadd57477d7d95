#pragma once

#include "comparing/side.hpp"

namespace runlock::analysis {

/// From what a user calls a side to its runs. Of the runs that fit, those count that had the
/// conditions of `like`, if any did, and else those of the latest.
class Sides {
 public:
  explicit Sides(const Ledger& ledger, bool allow_vouched = false)
      : ledger_(ledger), records_(ledger, allow_vouched) {}

  [[nodiscard]] Side named(const std::string& name, const Side* like = nullptr) const;
  /// For runs that are at hand, newest first. Nothing if none is reliable.
  [[nodiscard]] std::optional<Side> of(const std::string& name, const std::vector<RunRecord>& runs,
                                       const Side* like = nullptr) const;
  /// It passes over a version that differs only in its gates, if there is an earlier one.
  [[nodiscard]] std::optional<Side> version_before(const Side& side) const;
  /// The same, but it also passes over each version that a gate held back, since a second bad
  /// version would pass against the first.
  [[nodiscard]] std::optional<Side> base_for_gates(const Side& side) const;
  /// For a base that the user did not name. If a gate held it back, the comparison's gates are
  /// judged against the base that `gate` takes.
  [[nodiscard]] Comparison compare_with_earlier(const Side& base, const Side& side,
                                                const CompareRequest& request) const;

 private:
  [[nodiscard]] std::optional<Side> of_lock(const std::string& digest, const Side& like) const;

  const Ledger& ledger_;
  ScoreRecords records_;
  /// By each lock that base_for_gates() has met: the lock against which a gate held it back, or
  /// empty. A report asks about every version, and so goes through the history once.
  mutable std::map<std::string, std::string> held_back_by_;
};

}  // namespace runlock::analysis
