// CSV and TSV, as programs write them and as spreadsheets save them.
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "results/csv.hpp"
#include "results/plain.hpp"
#include "runlock/internal/python_json.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::analysis {
namespace {

using Cells = std::vector<std::string>;

/// A cell under a name that may be a score's.
Json typed_cell(const std::string& cell, const std::function<std::string()>& where) {
  static const std::set<std::string> empty{"", "#n/a", "-", "n/a", "na", "none", "null"};
  static const RE2 decimal_comma(R"([-+]?\d+,\d+(?:e[-+]?\d+)?%?)");
  static const RE2 may_be_thousands(R"([-+]?[1-9]\d?\d?,\d{3})");
  std::string text = lower_case(cell);
  if (empty.contains(text)) return {};
  if (text == "true" || text == "false") return text == "true";
  if (text.find(',') != std::string::npos && RE2::FullMatch(text, decimal_comma)) {
    if (RE2::FullMatch(text, may_be_thousands))
      fail(ErrorCode::bad_input,
           "{}: the comma in {} may be a decimal point or mark thousands; write it with a point, "
           "or without",
           printable(where()), text);
    std::ranges::replace(text, ',', '.');
  }
  const bool is_percent = text.ends_with('%');
  const char* end = text.data() + text.size() - (is_percent ? 1 : 0);
  double number = 0;
  const auto read = std::from_chars(text.data() + (text[0] == '+' ? 1 : 0), end, number);
  if (read.ptr != end || read.ec != std::errc()) return cell;
  if (std::isfinite(number)) return is_percent ? number / 100 : number;
  return parse_python_json(std::isnan(number) ? "NaN"
                           : number > 0       ? "Infinity"
                                              : "-Infinity",
                           "a cell");
}

class Table {
 public:
  Table(std::string_view text, std::string source)
      : text_(with_plain_line_ends(text)), rest_(text_), source_(std::move(source)) {}

  /// Goes to the line after the header, which is the first to name an id. Lines above it are
  /// titles.
  bool find_header_with_id() {
    std::string_view start = text_;
    for (int line = 0; line < 30 && !start.empty();
         ++line, start.remove_prefix(std::min(start.size() - 1, start.find('\n')) + 1)) {
      for (const char separator : {'\t', ';', ',', '|'}) {
        std::string_view after = start;
        if (!take_record(after, separator, header) || header.size() < 2) continue;
        for (std::string& name : header) name = as_utf8(lower_case(trim(name)));
        if (std::ranges::find_first_of(header, id_names) == header.end()) continue;
        separator_ = separator;
        rest_ = after;
        return true;
      }
    }
    return false;
  }

  /// For a table without such a header.
  void guess_separator() {
    const std::string_view all = trim(text_);
    const std::string_view last_line = all.substr(all.rfind('\n') + 1);
    separator_ = last_line.find('\t') != std::string_view::npos  ? '\t'
                 : last_line.find(';') != std::string_view::npos ? ';'
                                                                 : ',';
  }

  /// The next row that is not empty.
  bool next(Cells& cells) {
    while (!rest_.empty()) {
      row_start_ = text_.size() - rest_.size();
      if (!take_record(rest_, separator_, cells))
        fail(ErrorCode::bad_input,
             "{}: a quote is out of place or never closed; the file may be cut short",
             printable(where()));
      for (std::string& cell : cells) cell = as_utf8(trim(cell));
      if (!std::ranges::all_of(cells, &std::string::empty)) return true;
    }
    return false;
  }

  [[nodiscard]] std::string where() const {
    return fmt::format("{}:{}", source_,
                       std::ranges::count(std::string_view(text_).substr(0, row_start_), '\n') + 1);
  }

  Cells header;

 private:
  std::string text_;
  std::string_view rest_;
  std::string source_;
  char separator_ = ',';
  std::size_t row_start_ = 0;
};

Scores read_rows(Table& table) {
  const Cells& header = table.header;
  const std::function<std::string()> where = [&] { return table.where(); };
  std::set<std::string> names;
  for (const std::string& name : header) {
    if (!name.empty() && !names.insert(name).second)
      fail(ErrorCode::bad_input, "{}: two columns are named `{}`", printable(where()),
           printable(name));
  }
  static const std::set<std::string> summaries{"average", "grand total", "overall", "total",
                                               "totals"};
  std::string summary;
  RowReader rows;
  for (Cells cells; table.next(cells);) {
    // Files that were joined have their header more than once.
    if (std::ranges::equal(cells, header, {},
                           [](const std::string& cell) { return lower_case(without_bom(cell)); }))
      continue;
    while (cells.size() > header.size() && cells.back().empty()) cells.pop_back();
    while (cells.size() < header.size() && header[cells.size()].empty()) cells.emplace_back();
    if (cells.size() != header.size()) {
      fail(ErrorCode::bad_input, "{}: this row has {}, and the header {}; {}", printable(where()),
           count_of(cells.size(), "cell"), header.size(),
           cells.size() < header.size() ? "the file may be cut short"
                                        : "put quotes around a cell that holds the separator");
    }
    Json::Object row;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!header[i].empty())
        row[header[i]] = may_name_score(header[i]) ? typed_cell(cells[i], where) : Json(cells[i]);
    }
    const auto id = std::ranges::find_first_of(header, id_names) - header.begin();
    if (summaries.contains(lower_case(cells[id]))) {
      summary = cells[id];
      continue;
    }
    rows.add(std::move(row), where);
  }
  Scores scores = rows.finish();
  if (!summary.empty())
    scores.remarks.push_back(
        fmt::format("the row `{}` is taken to sum up the others, and is left out", summary));
  return scores;
}

/// A header above one row of numbers, or a name and a number in each row.
Scores read_summary(Table& table, const std::string& source) {
  const std::function<std::string()> where = [&] { return table.where(); };
  const auto is_number = [&](const std::string& cell) {
    return number_in(typed_cell(cell, where)).has_value();
  };
  table.guess_separator();
  std::vector<Cells> rows;
  Cells above;
  for (Cells cells; rows.size() < 10'000 && table.next(cells);) {
    while (cells.back().empty()) cells.pop_back();
    if (!rows.empty() || std::ranges::any_of(cells, is_number)) rows.push_back(cells);
    if (rows.empty()) above = cells;
  }
  const auto is_pair = [&](const Cells& row) {
    return row.size() == 2 && !is_number(row[0]) && is_number(row[1]);
  };
  Json::Object numbers;
  const bool names_metrics =
      above.size() != 2 || lower_case(above[1]) == "value" || lower_case(above[0]) == "metric";
  if (names_metrics && std::ranges::all_of(rows, is_pair)) {
    for (const Cells& row : rows) {
      if (!numbers.emplace(lower_case(row[0]), typed_cell(row[1], where)).second)
        fail(ErrorCode::bad_input, "{} gives `{}` twice", source, printable(row[0]));
    }
  } else if (rows.size() == 1 && rows[0].size() == above.size()) {
    for (std::size_t i = 0; i < above.size(); ++i) {
      if (!above[i].empty()) numbers[lower_case(above[i])] = typed_cell(rows[0][i], where);
    }
  } else {
    fail(ErrorCode::bad_input,
         "{} has no column named `id`, by which its rows are paired with those of another run; add "
         "one",
         source);
  }
  return read_document(numbers, source);
}

}  // namespace

Scores read_table(std::string_view text, const std::string& source) {
  refuse_utf16(text, source);
  Table table(text, source);
  return table.find_header_with_id() ? read_rows(table) : read_summary(table, source);
}

}  // namespace runlock::analysis
