#pragma once

#include <runlock/core/finding.hpp>
#include <runlock/core/lock.hpp>
#include <runlock/internal/glob.hpp>

namespace runlock {

/// What a step's answers depend on besides their payloads: a lock's dimensions, and those of its
/// entries that the step's patterns match.
class Basis {
 public:
  /// Whether it holds the dimensions that pin a model with `served`. A reader that judges the model
  /// of each answer has no need of them.
  enum class Pins { included, left_out };

  explicit Basis(const std::vector<std::string>& patterns, Pins pins = Pins::included)
      : globs_(patterns.begin(), patterns.end()), pins_(pins) {}

  [[nodiscard]] std::vector<Entry> entries_in(const Lock& lock) const;
  /// Equal for two locks of one instrument whose bases are equal.
  [[nodiscard]] Digest digest_in(const Lock& lock) const;
  /// The first dimension or file in which the two locks' bases differ; nothing if they are equal.
  [[nodiscard]] std::optional<std::string> difference(const Lock& one, const Lock& other) const;
  /// Whether a finding is about a file that has no part in this basis of `lock`.
  [[nodiscard]] bool excludes(const Finding& finding, const Lock& lock) const;

 private:
  [[nodiscard]] std::map<std::string, std::string> facts_of(const Lock& lock) const;

  std::vector<Glob> globs_;
  Pins pins_;
};

}  // namespace runlock
