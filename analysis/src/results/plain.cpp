#include "results/plain.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <span>

#include "runlock/analysis/comparison.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::analysis {
namespace {

/// The first of these members that a row has, in any letter case.
const Json& member_named(const Json& row, std::span<const std::string_view> names) {
  static const Json none;
  for (const std::string_view name : names) {
    if (!row[name].is_null()) return row[name];
    for (const auto& [key, value] : members_in(row)) {
      if (key.size() == name.size() && lower_case(key) == name) return value;
    }
  }
  return none;
}

constexpr std::array<std::string_view, 3> input_names{"input", "question", "prompt"};
constexpr std::array<std::string_view, 4> output_names{"output", "response", "completion",
                                                       "answer"};
constexpr std::array<std::string_view, 5> note_names{"note", "explanation", "reason", "target",
                                                     "expected"};

bool names_text(std::string_view name) {
  return std::ranges::count(input_names, name) + std::ranges::count(output_names, name) +
             std::ranges::count(note_names, name) >
         0;
}

bool looks_like_score(const std::string& text) {
  static const std::set<std::string> words{"0",    "0.0",   "1",   "1.0", "correct", "incorrect",
                                           "true", "false", "yes", "no",  "pass",    "fail"};
  return text.size() < 10 && words.contains(lower_case(text));
}

bool is_list_of_rows(const Json& value) {
  return !list_in(value).empty() && has_id(value.array()[0]);
}

}  // namespace

bool may_name_score(const std::string& name) {
  static const std::set<std::string> others{"",          "cluster", "epoch", "index", "label",
                                            "replicate", "sample",  "seed",  "trial"};
  return !others.contains(name) && !names_text(name) && std::ranges::count(id_names, name) == 0;
}

bool has_id(const Json& row) { return !member_named(row, id_names).is_null(); }

void RowReader::add(const Json& row, const std::function<std::string()>& where) {
  const std::string id(trim(text_in(member_named(row, id_names))));
  if (id.empty())
    fail(ErrorCode::bad_input,
         "{}: this row has no `id`, by which its item is paired with that of another run",
         printable(where()));
  Json::Object fields;
  bool has_number = false;
  std::optional<double> sum;
  // In an object of scores, any name is a score's.
  const auto take = [&](const std::string& name, const Json& value, bool is_among_scores) {
    const std::string lower = is_among_scores ? "score" : lower_case(name);
    const std::optional<double> number = may_name_score(lower) ? number_in(value) : std::nullopt;
    if (number) {
      scores_.series[name][id].push_back(*number);
      has_number = true;
      if (!is_score_.contains(name)) is_score_[name] = is_score(name);
      if (is_score_[name]) sum = sum.value_or(0) + *number;
    } else if (value.is_string() && may_name_score(lower)) {
      std::string& example = texts_.try_emplace(name, "0").first->second;
      if (looks_like_score(example)) example = value.string().substr(0, 40);
    }
    if (!number && !names_text(lower) && &value != &member_named(row, id_names))
      fields[lower == "cluster" ? lower : name] = value.is_double() ? Json(text_in(value)) : value;
    if (texts_.contains(name) && scores_.series.contains(name))
      fail(ErrorCode::bad_input,
           "{}: `{}` is a number in some rows and text in others, such as '{}'; leave it empty "
           "where there is no score",
           printable(where()), printable(name), printable(texts_[name]));
  };
  for (const auto& [name, value] : row.object()) {
    take(name, value, false);
    for (const auto& [inner, score] : members_in(value)) {
      if (name == "scores" || name == "metrics") take(inner, score, true);
    }
  }
  if (scores_.series.size() > limits::metrics)
    fail(ErrorCode::limit_exceeded, "{}: the rows have more than {} scores", printable(where()),
         limits::metrics);
  if (!has_number) ++blank_rows_[id];
  Item& item = scores_.add_sample(
      id, sum.value_or(NAN),
      {text_in(member_named(row, input_names)), text_in(member_named(row, output_names)),
       text_in(member_named(row, note_names))});
  if (const auto model = item.fields.find("model"); model != item.fields.end())
    has_several_models_ |= model->second != text_in(row["model"]);
  Scores::add_fields(fields, item);
}

Scores RowReader::finish() {
  std::map<std::string, std::string> spellings;
  // An item has as many samples as any of its numbers has values, since one sample's numbers may
  // come in several rows.
  std::map<std::string, std::size_t> samples;
  for (const auto& [name, series] : scores_.series) {
    if (const auto [other, is_new] = spellings.emplace(lower_case(name), name); !is_new)
      fail(ErrorCode::bad_input, "the rows have both `{}` and `{}`; spell a score in one way",
           printable(other->second), printable(name));
    for (const auto& [id, values] : series) samples[id] = std::max(samples[id], values.size());
  }
  if (scores_.series.size() * scores_.items.size() > 20 * limits::items)
    fail(ErrorCode::limit_exceeded, "the items times their scores are over the limit of {}",
         20 * limits::items);
  for (const auto& [id, count] : blank_rows_) samples[id] += count;
  for (auto& [name, series] : scores_.series) add_unscored(series, samples);
  for (const auto& [name, example] : texts_) {
    if (looks_like_score(example) && !scores_.series.empty())
      scores_.remarks.push_back(
          fmt::format("`{}` is text, such as '{}', so it is not a score; write it as 1 and 0",
                      printable(name), printable(example)));
  }
  if (has_several_models_)
    scores_.remarks.emplace_back(
        "rows with one id name different models, and are averaged as samples of one item; to tell "
        "the models apart, write a file for each");
  scores_.add_means();
  return std::move(scores_);
}

Scores read_document(const Json& document, const std::string& source) {
  std::vector<std::pair<std::string, const Json*>> lists;
  std::map<std::string, double> numbers;
  std::deque<std::pair<std::string, const Json*>> left{{"", &document}};
  for (; !left.empty() && numbers.size() < limits::metrics; left.pop_front()) {
    const auto [name, value] = left.front();
    const std::string prefix = name.empty() ? "" : name + '.';
    if (const auto number = number_in(*value); number && !value->is_bool())
      numbers.emplace(name.empty() ? "value" : name, *number);
    for (const auto& [key, member] : members_in(*value)) left.emplace_back(prefix + key, &member);
    if (is_list_of_rows(*value)) {
      lists.emplace_back(name, value);
      continue;
    }
    for (std::size_t i = 0; i < std::min(list_in(*value).size(), limits::metrics); ++i)
      left.emplace_back(prefix + std::to_string(i), &value->array()[i]);
  }
  Scores scores;
  for (const auto& [name, list] : lists) {
    RowReader rows;
    for (std::size_t i = 0; i < list->array().size(); ++i)
      rows.add(list->array()[i], [&] { return fmt::format("{}, row {}", source, i + 1); });
    Scores own = rows.finish();
    for (auto& [metric, series] : own.series)
      scores.series[lists.size() > 1 ? fmt::format("{}.{}", name, metric) : metric] =
          std::move(series);
    scores.items.merge(own.items);
    scores.remarks.insert(scores.remarks.end(), own.remarks.begin(), own.remarks.end());
  }
  if (numbers.size() == limits::metrics)
    scores.remarks.push_back(
        fmt::format("only the {} outermost numbers of {} are recorded", limits::metrics, source));
  scores.headline = std::move(numbers);
  scores.add_means();
  static const std::set<std::string> failures{"aborted", "canceled", "cancelled",
                                              "error",   "failed",   "failure"};
  if (failures.contains(lower_case(text_in(document["status"]))))
    scores.failure = document["status"].string();
  return scores;
}

}  // namespace runlock::analysis
