#pragma once

#include "runlock/ledger/reports.hpp"

namespace runlock {

/// Whether a metric is a timing, by the words of its last part, as in stats.total_time or
/// latencyMs, or by a group of timings that it is in.
bool is_timing(std::string name);

/// A run's report without all that takes a search to find.
struct RunFacts : RunReport {
  /// What stands against it, as a clause such as "is invalid: ..."; empty if nothing does.
  std::string objection;
};

/// What a comparison asks of a ledger.
class ScoreRecords {
 public:
  explicit ScoreRecords(const Ledger& ledger) : database_(ledger.database_) {}

  [[nodiscard]] RunFacts facts(std::string_view run) const;
  /// Numbers for the answers that a run wrote or was served, sorted.
  [[nodiscard]] std::vector<std::int64_t> answers(const std::string& run) const;
  /// Nothing if it has been purged.
  [[nodiscard]] std::optional<std::string> blob(const std::string& digest) const;
  /// The digest of the last other lock of one of a run's instruments under which a run before it is
  /// reliable. One whose runs have metrics goes first.
  [[nodiscard]] std::optional<std::string> lock_before(const std::string& run) const;
  /// How many locks have been run on the items that this run scored.
  [[nodiscard]] std::size_t versions_tried(const std::string& run) const;

  struct ScoredRun {
    std::string id;
    std::string lock;
    std::string fingerprint;
    std::int64_t trial = 0;
  };
  /// The runs of an instrument that have scored items, oldest first.
  [[nodiscard]] std::vector<ScoredRun> scored_runs(const std::string& instrument) const;

 private:
  std::shared_ptr<Database> database_;
};

}  // namespace runlock
