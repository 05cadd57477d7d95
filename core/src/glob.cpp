#include "glob.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "runlock/internal/text.hpp"

namespace runlock {

bool has_wildcards(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

Glob::Glob(std::string_view pattern) {
  for (const std::string_view part : split(pattern, '/')) {
    if (!part.empty() && part != ".") parts_.emplace_back(part);
  }
}

bool Glob::covers(std::string_view path) const { return follow(path, false); }

bool Glob::reaches_into(std::string_view directory) const { return follow(directory, true); }

std::string Glob::base() const {
  const std::vector<std::string> plain(parts_.begin(),
                                       std::find_if(parts_.begin(), parts_.end(), has_wildcards));
  return plain.empty() ? "." : join(plain, "/");
}

// Tracks every position that the pattern could be at, so many `**` cannot take exponential time.
bool Glob::follow(std::string_view path, bool partly) const {
  if (parts_.empty()) return false;
  std::vector<bool> at(parts_.size() + 1);
  at[0] = true;
  for (const std::string_view part : split(path, '/')) {
    const std::string name(part);
    std::vector<bool> next(at.size());
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      if (!at[i]) continue;
      if (parts_[i] == "**") {
        at[i + 1] = next[i] = next[i + 1] = true;
      } else if (parts_[i] == name || ::fnmatch(parts_[i].c_str(), name.c_str(), 0) == 0) {
        next[i + 1] = true;
      }
    }
    if (next.back()) return true;
    at = std::move(next);
  }
  return partly && std::find(at.begin(), at.end(), true) != at.end();
}

Patterns::Patterns(const std::vector<std::string>& patterns, std::string directory)
    : prefix_(directory == "." ? "" : std::move(directory) + '/') {
  for (const std::string& pattern : patterns) {
    const bool anchored = pattern.find('/') < pattern.size() - 1;
    if (anchored && !pattern.starts_with("**/")) from_root_.emplace_back(pattern);
    from_directory_.emplace_back(anchored ? pattern : "**/" + pattern);
  }
}

bool Patterns::cover(std::string_view path) const {
  const auto any_covers = [](const std::vector<Glob>& globs, std::string_view subject) {
    return std::any_of(globs.begin(), globs.end(),
                       [&](const Glob& glob) { return glob.covers(subject); });
  };
  return any_covers(from_root_, path) ||
         (path.starts_with(prefix_) && any_covers(from_directory_, path.substr(prefix_.size())));
}

}  // namespace runlock
