#include "spec_writing.hpp"

#include <re2/re2.h>

#include <array>

#include "runlock/core/json.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {

std::optional<Role> role_from_name(std::string_view path) {
  // The first that matches wins.
  static const std::array<std::pair<RE2, Role>, 6> clues{{
      {R"((^|/)(go\.(mod|sum)|requirements[^/]*\.txt|[^/]*\.lock|package-lock\.json|)"
       R"(pnpm-lock\.yaml|environment\.ya?ml|pyproject\.toml)$)",
       Role::dependency_pin},
      {R"(\.(py|go|rs|[mc]?[jt]s|tsx|c|cc|cpp|h|hpp|java|sh|r|jl|rb|ipynb)$)",
       Role::harness_source},
      {R"(prompt|rubric|template|\.(j2|jinja2?|tmpl)$)", Role::prompt_asset},
      {R"((^|/)(data(sets?)?|gold(en)?|fixtures|suites?|corpus|cases)[/._-]|)"
       R"(\.(jsonl|csv|tsv|parquet|arrow)$)",
       Role::dataset},
      {R"((^|/)(configs?|conf|profiles)/|\.(ya?ml|toml|json|ini|cfg)$)", Role::configuration},
      {R"((^|/)(harness|src|lib|cmd|pkg|internal|scripts)/)", Role::harness_source},
  }};
  const std::string name = lower_case(path);
  for (const auto& [pattern, role] : clues) {
    if (RE2::PartialMatch(name, pattern)) return role;
  }
  return std::nullopt;
}

std::string yaml_scalar(std::string_view text) {
  static const RE2 safe(R"(\w[\w./-]*)");
  if (RE2::FullMatch(text, safe) && lower_case(text) != "null") return std::string(text);
  // A JSON string is a YAML one, except for controls that JSON leaves as they are.
  static const RE2 control(R"(([\x{7f}-\x{9f}]))");
  std::string quoted = Json(text).dump(JsonStyle::go);
  for (std::string found; RE2::PartialMatch(quoted, control, &found);) {
    quoted.replace(quoted.find(found), found.size(),
                   fmt::format("\\x{:02x}", static_cast<unsigned char>(found.back())));
  }
  return quoted;
}

std::string file_rule_line(Role role, std::string_view path, std::string_view more) {
  return fmt::format("  - {{role: {}, path: {}{}}}\n", name_of(role), yaml_scalar(path), more);
}

}  // namespace runlock
