#include <deque>
#include <runlock/core/json.hpp>
#include <runlock/formats/project.hpp>

#include "runlock/internal/python_json.hpp"

namespace runlock {

std::map<std::string, double> parse_metrics(std::string_view text, std::string_view source,
                                            std::size_t most) {
  const Json document = parse_python_json(text, source);
  std::map<std::string, double> metrics;
  std::deque<std::pair<std::string, const Json*>> left{{"", &document}};
  for (; !left.empty() && metrics.size() < most; left.pop_front()) {
    const auto& [name, value] = left.front();
    const std::string prefix = name.empty() ? "" : name + '.';
    if (value->is_integer() || value->is_double()) {
      metrics.emplace(name.empty() ? "value" : name, value->number());
    } else if (value->is_object()) {
      for (const auto& [key, member] : value->object()) left.emplace_back(prefix + key, &member);
    } else if (value->is_array()) {
      for (std::size_t i = 0; i < std::min(value->array().size(), most); ++i) {
        left.emplace_back(prefix + std::to_string(i), &value->array()[i]);
      }
    }
  }
  return metrics;
}

}  // namespace runlock
