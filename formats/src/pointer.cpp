#include "pointer.hpp"

#include <charconv>

namespace runlock {

Pointer::Pointer(std::string_view text, std::string_view source) : text_(text), source_(source) {
  if (text.empty()) return;
  if (!text.starts_with('/')) {
    fail(ErrorCode::bad_input, "the pointer '{}' must start with /", printable(text));
  }
  for (const std::string_view written : split(text.substr(1), '/')) {
    std::string& step = steps_.emplace_back();
    for (std::size_t i = 0; i < written.size(); ++i) {
      const std::string_view two = written.substr(i, 2);
      if (two == "~0" || two == "~1") ++i;
      step += two == "~1" ? '/' : two[0];
    }
  }
}

std::optional<std::size_t> Pointer::index(const std::string& step, std::size_t size) {
  std::size_t position = size;
  std::from_chars(step.data(), step.data() + step.size(), position);
  if (position >= size || std::to_string(position) != step) return std::nullopt;
  return position;
}

void Pointer::refuse(const std::string& step) const {
  fail(ErrorCode::bad_input, "{} has nothing at {}: there is no '{}'", printable(source_),
       printable(text_), printable(step));
}

const Json& Pointer::select(const Json& root) const {
  const Json* at = &root;
  for (const std::string& step : steps_) {
    if (at->is_object() && at->object().contains(step)) {
      at = &(*at)[step];
    } else if (const auto position = index(step, at->is_array() ? at->array().size() : 0)) {
      at = &at->array()[*position];
    } else {
      refuse(step);
    }
  }
  return *at;
}

std::vector<const yaml::Node*> Pointer::descend(const yaml::Node& root) const {
  std::vector<const yaml::Node*> path{&root};
  for (const std::string& step : steps_) {
    const yaml::Node& at = *path.back();
    const auto position = index(step, at.items.size());
    path.push_back(position ? at.items[*position].get() : at.find(step));
    if (path.back() == nullptr) refuse(step);
  }
  return path;
}

}  // namespace runlock
