#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace runlock {

/// Finds a text in what is stored: as it is, as JSON escapes it, and where a stream has it in
/// pieces.
class TextSearch {
 public:
  explicit TextSearch(const std::string& text);

  [[nodiscard]] bool is_in(std::string_view bytes) const;

 private:
  [[nodiscard]] bool has_spelling(std::string_view bytes) const;
  [[nodiscard]] bool is_in_json(std::string_view bytes, int depth) const;

  std::vector<std::string> spellings_;
};

}  // namespace runlock
