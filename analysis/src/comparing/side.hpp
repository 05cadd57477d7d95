#pragma once

#include <map>
#include <memory>

#include "runlock/analysis/comparison.hpp"
#include "runlock/internal/score_records.hpp"
#include "statistics/interval.hpp"

namespace runlock::analysis {

/// By kind and name, as a Difference has them: all that a run had besides its locks.
using Conditions = std::map<std::pair<std::string, std::string>, std::string>;

Conditions conditions_of(const RunFacts& run);

struct SideMetric {
  /// Sorted by id: the mean of each item's samples and trials, or NaN if it has no score.
  std::vector<std::pair<std::string, double>> items;
  /// For each of those, the share of its samples that have no score.
  std::vector<double> unscored;
  double lowest = 0;
  double highest = 0;
  /// The mean of the independent runs' headline numbers, and else a word such as "NaN".
  std::optional<double> headline;
  std::string word;
};

/// The runs on one side of a comparison, taken together.
struct Side {
  /// `counted` must not be empty, and has the newest first.
  Side(const Ledger& ledger, std::string name, std::vector<RunFacts> counted,
       std::vector<std::string> left_out = {});

  [[nodiscard]] const RunFacts& latest() const { return runs.front(); }
  /// By item, the value of one field. It is empty if the items have no such field.
  [[nodiscard]] const std::map<std::string, std::string>& field(const std::string& name) const;
  /// The number of each item's cluster. It is empty if no field is named, and they have no
  /// `cluster`.
  [[nodiscard]] std::vector<std::size_t> clusters_of(const std::vector<const std::string*>& ids,
                                                     const std::string& name) const;
  /// That of a metric's mean. A sample that has no score is left out, or else given `worst`.
  [[nodiscard]] std::optional<Interval> interval(const SideMetric& metric,
                                                 const std::string& cluster,
                                                 std::optional<double> worst = {}) const;

  ScoreRecords records;
  SideSummary summary;
  std::vector<RunFacts> runs;
  /// Its latest run's, by instrument.
  std::map<std::string, FrozenLock> locks;
  std::vector<std::int64_t> answers;
  std::map<std::string, SideMetric> metrics;

 private:
  mutable std::map<std::string, std::map<std::string, std::string>> fields_;
};

/// The names that are `wanted`, or else end in it.
std::vector<std::string> metrics_named(const std::string& wanted,
                                       const std::vector<std::string>& names);
std::size_t count_common(const std::vector<std::int64_t>& one,
                         const std::vector<std::int64_t>& other);

}  // namespace runlock::analysis
