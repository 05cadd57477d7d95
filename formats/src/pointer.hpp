#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runlock/core/json.hpp"
#include "yaml.hpp"

namespace runlock {

/// A JSON pointer (RFC 6901). One that selects nothing is an error, which names `source`.
class Pointer {
 public:
  Pointer(std::string_view text, std::string_view source);

  [[nodiscard]] const std::vector<std::string>& steps() const { return steps_; }
  /// The position that a step names in a list of `size` items.
  static std::optional<std::size_t> index(const std::string& step, std::size_t size);
  [[noreturn]] void refuse(const std::string& step) const;

  [[nodiscard]] const Json& select(const Json& root) const;
  /// The nodes from the root down to the selected one.
  [[nodiscard]] std::vector<const yaml::Node*> descend(const yaml::Node& root) const;

 private:
  std::string_view text_;
  std::string_view source_;
  std::vector<std::string> steps_;
};

}  // namespace runlock
