#include "dotenv.hpp"

#include <re2/re2.h>

#include <array>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/text.hpp>

namespace runlock::gateway {

std::map<std::string, std::string> dotenv_in(const fs::path& path) {
  static const RE2 assignment(
      R"re(\s*(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s#]*)).*)re", RE2::Latin1);
  std::map<std::string, std::string> values;
  if (names_directory(path)) return values;  // A virtual environment is often called .env too.
  const std::string bytes = read_file_if_present(path, limits::mebibyte).value_or("");
  refuse_utf16(bytes, shown_path(path));
  const std::string text = with_plain_line_ends(bytes);
  for (const std::string_view line : split(text, '\n')) {
    std::array<std::string, 4> parts;
    auto& [name, a, b, c] = parts;
    if (RE2::FullMatch(line, assignment, &name, &a, &b, &c)) values[name] = a.append(b).append(c);
  }
  return values;
}

}  // namespace runlock::gateway
