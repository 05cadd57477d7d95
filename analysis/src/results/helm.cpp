// HELM's stats.json: a list of statistics in no fixed order, each with a name of several parts.
#include "results/scores.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::analysis {

bool is_helm(const Json& document) {
  return !list_in(document).empty() && document.array()[0]["name"]["name"].is_string() &&
         document.array()[0]["count"].is_integer();
}

Scores read_helm(const Json& document) {
  Scores scores;
  for (const Json& statistic : document.array()) {
    const Json& parts = statistic["name"];
    const Json& perturbation = parts["perturbation"];
    std::vector<std::string> name{text_in(parts["split"]), text_in(parts["sub_split"]),
                                  text_in(perturbation["name"])};
    for (const auto& [key, value] : members_in(perturbation)) {
      if (key != "name" && !value.is_bool()) name.push_back(text_in(value));
    }
    name.push_back(text_in(parts["name"]));
    std::erase(name, "");
    const std::optional<double> mean = number_in(statistic["mean"]);
    if (mean && !scores.headline.emplace(join(name, "."), *mean).second)
      fail(ErrorCode::bad_input, "two of its statistics are both named {}",
           printable(join(name, ".")));
  }
  return scores;
}

}  // namespace runlock::analysis
