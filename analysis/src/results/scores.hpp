#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runlock/core/json.hpp"
#include "runlock/internal/json_cursor.hpp"
#include "runlock/internal/results_files.hpp"

namespace runlock::analysis {

/// The field of an item that holds a digest of what it asks, where its results give that.
constexpr std::string_view content_field = "#content";

/// By item, the score of each of its samples. One that is not finite counts as no score.
using Series = std::map<std::string, std::vector<double>>;

struct Excerpt {
  std::string input;
  std::string output;
  /// The expected answer, or a grader's reasons.
  std::string note;
};

struct Item {
  std::map<std::string, std::string> fields;
  /// That of its sample with the lowest score, which is kept beside it.
  Excerpt excerpt;
  std::optional<double> lowest;
  /// Whether another sample scored higher.
  bool varies = false;
};

/// What one results file says.
struct Scores {
  std::map<std::string, double> headline;
  /// By the name of the metric that is their mean.
  std::map<std::string, Series> series;
  std::map<std::string, Item> items;
  /// What tells it from the other files of its run: its task, and then its model.
  std::string task;
  std::string model;
  /// The status by which it says that it failed.
  std::optional<std::string> failure;
  std::vector<std::string> remarks;

  /// Notes a sample of an item, whose scores add up to `score`.
  Item& add_sample(const std::string& id, double score, Excerpt excerpt);
  /// Keeps the short scalars among an object's members as an item's fields.
  static void add_fields(const Json& object, Item& item);
  /// Gives each series that has no headline number its mean as one.
  void add_means();
};

/// Gives each item NaN for those of its samples that have no score, so that they are not
/// overlooked.
void add_unscored(Series& series, const std::map<std::string, std::size_t>& samples_by_item);
/// The mean over items of each one's mean; NaN if none has a score.
double mean_of(const Series& series);
bool is_about(double a, double b);

/// A number, a boolean, or NaN or infinity as parse_python_json() gives them.
std::optional<double> number_in(const Json& value);
/// A string as it is, a whole number without a point, and anything else as JSON. Null is empty.
std::string text_in(const Json& value);
const Json::Array& list_in(const Json& value);
const Json::Object& members_in(const Json& value);
JsonCursor cursor_on(const fs::path& path);

// One file each.
Scores read_inspect_log(const fs::path& path);
bool is_lm_eval_results(const Json& document);
bool is_lm_eval_sample(const Json& row);
/// With the files of samples that lie beside it.
Scores read_lm_eval_results(const Json& document, const fs::path& path);
void add_lm_eval_samples(const fs::path& path, Scores& scores);
/// The results file that a file of samples belongs to; empty for any other file.
fs::path lm_eval_results_beside(const fs::path& samples);
bool is_promptfoo(const Json& document);
Scores read_promptfoo(const Json& document);
bool is_helm(const Json& document);
Scores read_helm(const Json& document);
Scores read_table(std::string_view text, const std::string& source);

}  // namespace runlock::analysis
