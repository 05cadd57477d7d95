// What `promptfoo eval --output FILE.json` writes: a row for each test, prompt and provider.
#include <cmath>

#include "results/scores.hpp"
#include "runlock/core/digest.hpp"
#include "runlock/core/secrets.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::analysis {
namespace {

/// A row's own id is random, and its number changes when a test is added, so its variables name it.
std::string id_of_test(const Json& row) {
  const Json& test = row["testCase"];
  Json::Object variables = members_in(test["vars"].is_object() ? test["vars"] : row["vars"]);
  std::erase_if(variables, [](const auto& one) { return one.first.starts_with("__"); });
  std::string words = text_in(test["description"]);
  if (words.empty() && variables.empty()) return text_in(row["testIdx"]);
  const std::string digest = Digest::of(words + Json(variables).dump()).hex().substr(0, 8);
  if (words.empty()) words = text_in(variables.begin()->second);
  words = masked(words.substr(0, 1000));
  std::size_t end = std::min<std::size_t>(words.size(), 30);
  while (end < words.size() && (words[end] & 0xc0) == 0x80) ++end;
  return fmt::format("{} #{}", words.substr(0, end), digest);
}

}  // namespace

bool is_promptfoo(const Json& document) {
  const Json::Array& rows = list_in(document["results"]["results"]);
  return !rows.empty() && rows[0]["promptIdx"].is_integer() && rows[0]["testIdx"].is_integer();
}

Scores read_promptfoo(const Json& document) {
  const Json::Array& rows = document["results"]["results"].array();
  // A column of its table is one prompt at one provider.
  std::set<std::string> columns;
  for (const Json& row : rows) columns.insert(text_in(row["promptIdx"]));
  Scores scores;
  std::vector<std::pair<std::string, std::string>> errors;
  for (const Json& row : rows) {
    const std::string column =
        columns.size() > 1 ? fmt::format("column{}.", text_in(row["promptIdx"])) : "";
    const std::string id = id_of_test(row);
    // A failure of the provider, and not of an assertion, is no score.
    const bool is_error = row["failureReason"] == Json(2);
    const auto add = [&](const std::string& name, const Json& value) {
      scores.series[column + name][id].push_back(is_error ? NAN : number_in(value).value_or(NAN));
    };
    add("pass_rate", row["success"]);
    add("score", row["score"]);
    if (is_error) errors.emplace_back(column, id);
    for (const auto& [name, value] : members_in(row["namedScores"]))
      add(name == "score" || name == "pass_rate" ? "named." + name : name, value);
    Item& item =
        scores.add_sample(id, number_in(row["score"]).value_or(NAN),
                          {text_in(row["prompt"]["raw"]), text_in(row["response"]["output"]),
                           text_in(is_error ? row["error"] : row["gradingResult"]["reason"])});
    Scores::add_fields(row["testCase"]["metadata"], item);
    Scores::add_fields(row["vars"], item);
  }
  // A row that failed does not say which named scores it would have had.
  for (auto& [name, series] : scores.series) {
    for (const auto& [column, id] : errors) {
      if (name.starts_with(column)) series.try_emplace(id, std::vector<double>{NAN});
    }
  }
  for (const char* name : {"successes", "failures", "errors"}) {
    if (const auto count = number_in(document["results"]["stats"][name]))
      scores.headline[name] = *count;
  }
  scores.add_means();
  return scores;
}

}  // namespace runlock::analysis
