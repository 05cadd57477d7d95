#pragma once

#include <array>
#include <functional>

#include "results/scores.hpp"

// Results that people write themselves: numbers under names, or one row for each sample.
namespace runlock::analysis {

/// The names that a row's id may have, in the order in which they are tried.
constexpr std::array<std::string_view, 7> id_names{"id",      "item_id", "sample_id", "question_id",
                                                   "task_id", "item",    "qid"};

/// Whether the member of a row with this name, in lower case, may be a score.
bool may_name_score(const std::string& name);
bool has_id(const Json& row);

class RowReader {
 public:
  /// `where` names the row in an error.
  void add(const Json& row, const std::function<std::string()>& where);
  Scores finish();

 private:
  Scores scores_;
  /// By each name that some row has text under, one such text. It is one that does not look like a
  /// score, if there is any.
  std::map<std::string, std::string> texts_;
  /// By item, how many of its rows have no number at all.
  std::map<std::string, std::size_t> blank_rows_;
  /// What is_score() says of each name.
  std::map<std::string, bool> is_score_;
  bool has_several_models_ = false;
};

/// Its numbers by dotted name, and its rows if it is or has a list of them.
Scores read_document(const Json& document, const std::string& source);

}  // namespace runlock::analysis
