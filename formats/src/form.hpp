#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runlock/core/json.hpp"
#include "yaml.hpp"

namespace runlock {

/// Where one file's problems and warnings go.
struct Reporter {
  std::string source;
  Problems& problems;
  std::vector<std::string>* warnings = nullptr;

  [[nodiscard]] std::string at(const yaml::Node& node) const;
  void complain(const yaml::Node& node, std::string_view what) const;
};

/// A YAML mapping with known keys, as a person filled it in. A wrong value is reported with its
/// line and reads as absent, so that reading goes on and finds the other problems too.
class Form {
 public:
  /// `what` names the mapping in messages. With no `keys`, any key is allowed.
  Form(const yaml::Node& node, const Reporter& reporter, std::string_view what,
       const std::vector<std::string>& keys);

  [[nodiscard]] const yaml::Node& node() const { return node_; }
  /// The value under `key`; null when it is absent or left empty.
  [[nodiscard]] const yaml::Node* find(std::string_view key) const;
  /// Reports a problem at the value of `key`, or at the mapping when that is absent.
  void complain(std::string_view key, std::string_view what) const;

  /// Scalars are text as typed: 1.10 stays 1.10.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::string required_text(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key, bool absent) const;
  /// A list of scalars, or a single one.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::map<std::string, std::string> text_map(std::string_view key) const;

  [[nodiscard]] std::vector<yaml::NodePtr> list(std::string_view key) const;
  [[nodiscard]] std::vector<std::pair<yaml::NodePtr, yaml::NodePtr>> members(
      std::string_view key) const;
  [[nodiscard]] Form form(std::string_view key, const std::vector<std::string>& keys) const;

  /// The value as PyYAML types it, with a warning where YAML 1.2 would differ; null when absent.
  [[nodiscard]] Json typed(std::string_view key) const;
  [[nodiscard]] std::int64_t integer(std::string_view key, std::int64_t absent,
                                     std::int64_t least) const;

 private:
  [[nodiscard]] std::string text_of(const yaml::Node& value, std::string_view key) const;
  [[nodiscard]] Json typed_value(const yaml::Node& value) const;

  const yaml::Node& node_;
  const Reporter& reporter_;
};

}  // namespace runlock
