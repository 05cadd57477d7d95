// lm-eval writes results_TIME.json, and with --log_samples a samples_TASK_TIME.jsonl for each task.
#include <re2/re2.h>

#include <cmath>

#include "results/scores.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::analysis {
namespace {

/// The task and the time in the name of a file of samples.
std::optional<std::pair<std::string, std::string>> parts_of_name(const fs::path& samples) {
  static const RE2 name(R"(samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl)", RE2::Latin1);
  std::pair<std::string, std::string> parts;
  return RE2::FullMatch(samples.filename().native(), name, &parts.first, &parts.second)
             ? std::optional(parts)
             : std::nullopt;
}

const Json& first_leaf(const Json& value) {
  if (value.is_object() && !value.object().empty())
    return first_leaf(value.object().begin()->second);
  return list_in(value).empty() ? value : first_leaf(value.array()[0]);
}

/// The items of a group's tasks, however deep.
void gather_group(const Json& document, const std::string& task, const std::string& metric,
                  const Scores& scores, Series& all, int depth) {
  const auto own = scores.series.find(fmt::format("results.{}.{}", task, metric));
  if (own != scores.series.end()) return all.insert(own->second.begin(), own->second.end());
  for (const Json& part : list_in(document["group_subtasks"][task])) {
    if (depth < 4) gather_group(document, text_in(part), metric, scores, all, depth + 1);
  }
}

}  // namespace

bool is_lm_eval_results(const Json& document) {
  return document["results"].is_object() && document["configs"].is_object() &&
         document["n-shot"].is_object();
}

bool is_lm_eval_sample(const Json& row) {
  return row["doc_id"].is_integer() && row["filtered_resps"].is_array();
}

fs::path lm_eval_results_beside(const fs::path& samples) {
  const auto parts = parts_of_name(samples);
  return parts ? samples.parent_path() / fmt::format("results_{}.json", parts->second) : fs::path();
}

void add_lm_eval_samples(const fs::path& path, Scores& scores) {
  const auto parts = parts_of_name(path);
  const std::string task = parts ? as_utf8(parts->first) : "task";
  for (JsonCursor cursor = cursor_on(path); cursor.peek() != '\0';) {
    const Json row = cursor.value();
    if (!is_lm_eval_sample(row))
      fail(ErrorCode::bad_input, "{}: this is not one of lm-eval's samples",
           printable(cursor.where()));
    const std::string id = fmt::format("{}/{}", task, text_in(row["doc_id"]));
    double sum = 0;
    for (const Json& metric : list_in(row["metrics"])) {
      // For a metric such as BLEU, a sample has its texts in place of a number.
      const std::optional<double> value = number_in(row[text_in(metric)]);
      if (!value) continue;
      const std::string filter = row["filter"].is_null() ? "none" : text_in(row["filter"]);
      scores.series[fmt::format("results.{}.{},{}", task, text_in(metric), filter)][id].push_back(
          *value);
      sum += *value;
    }
    const Json::Array& replies = list_in(row["resps"]);
    Item& item = scores.add_sample(
        id, sum,
        {text_in(first_leaf(row["arguments"])),
         text_in(replies.size() == 1 ? first_leaf(replies[0]) : row["filtered_resps"]),
         "Target: " + text_in(row["target"])});
    item.fields["task"] = task;
    item.fields[std::string(content_field)] = text_in(row["doc_hash"]).substr(0, 8);
    Scores::add_fields(row["doc"], item);
  }
}

Scores read_lm_eval_results(const Json& document, const fs::path& path) {
  Scores scores{.model = text_in(document["model_name"])};
  std::error_code error;
  std::set<fs::path> files;
  for (const auto& beside : fs::directory_iterator(fs::absolute(path).parent_path(), error)) {
    if (lm_eval_results_beside(beside.path()).filename() == path.filename())
      files.insert(beside.path());
  }
  for (const fs::path& file : files) add_lm_eval_samples(file, scores);
  if (files.empty())
    scores.remarks.emplace_back(
        "lm-eval wrote no samples, so a comparison will have no interval; give it --log_samples");
  std::map<std::string, Series> means;
  for (const auto& [task, metrics] : document["results"].object()) {
    for (const auto& [metric, value] : members_in(metrics)) {
      const std::optional<double> number = number_in(value);
      if (!number || metric.starts_with("sample_")) continue;
      const std::string name = fmt::format("results.{}.{}", task, metric);
      scores.headline[name] = *number;
      Series series;
      gather_group(document, task, metric, scores, series, 0);
      // A perplexity, a median or a group's unweighted mean is not the mean of its items.
      const bool has_only_some = static_cast<double>(series.size()) <
                                 number_in(document["n-samples"][task]["effective"]).value_or(0);
      if (!series.empty() && (has_only_some || is_about(mean_of(series), *number)))
        means[name] = std::move(series);
    }
  }
  scores.series = std::move(means);
  return scores;
}

}  // namespace runlock::analysis
