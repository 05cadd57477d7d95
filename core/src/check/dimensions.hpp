#pragma once

#include <set>

#include "check/tree.hpp"

namespace runlock {

/// Resolves dimensions afresh for one check, and compares them with what its locks declare.
class DimensionCheck {
 public:
  /// Asks each of the caller's sources once.
  explicit DimensionCheck(const CheckOptions& options);

  void observe(const std::string& name, std::string value, std::string source);
  /// Findings for the dimensions of one lock. It notes the files that it reads.
  Findings against(const Lock& lock, Tree tree, std::map<std::string, Note>& notes);
  /// Findings that belong to no lock: sources that failed, and values that none declared.
  [[nodiscard]] Findings leftovers() const;
  /// The findings so far whose value came from a variable of this process.
  [[nodiscard]] const Findings& from_environment() const { return from_environment_; }

 private:
  struct Observation {
    std::string value;
    /// For people.
    std::string source;
    bool is_from_environment = false;
  };

  std::string python_;
  std::map<std::string, std::vector<Observation>> observed_;
  std::set<std::string> declared_;
  Findings failures_;
  Findings from_environment_;
};

}  // namespace runlock
