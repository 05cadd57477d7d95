#include <runlock/internal/lock_files.hpp>

namespace runlock {

const std::vector<std::string>& litter_patterns() {
  static const std::vector<std::string> patterns{
      ".DS_Store",          ".git",          "*.swp",       "*.swo",    "*~", ".#*", "__pycache__",
      ".ipynb_checkpoints", ".pytest_cache", ".mypy_cache", "Thumbs.db"};
  return patterns;
}

// Each pattern has at most one star, at an end. fnmatch would cost more than hashing a small file.
std::string_view litter_pattern_for(std::string_view path) {
  for (const std::string_view name : split(path, '/')) {
    for (const std::string_view pattern : litter_patterns()) {
      if (pattern.starts_with('*') ? name.ends_with(pattern.substr(1))
          : pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                   : name == pattern) {
        return pattern;
      }
    }
  }
  return {};
}

}  // namespace runlock
