#include <array>

#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

void print_results(const Comparison& answer) {
  if (answer.shared_answers > 0) {
    print("They share {}, so they are not independent samples.\n",
          count_of(answer.shared_answers, "answer"));
  }
  std::map<std::string, std::array<std::optional<double>, 2>> metrics;
  for (std::size_t side = 0; side < 2; ++side) {
    for (const auto& [name, value] : answer.runs[side].metrics) metrics[name].at(side) = value;
  }
  const std::size_t all = metrics.size();
  if (all > 20)
    std::erase_if(metrics, [](const auto& item) { return item.second[0] == item.second[1]; });
  Table table{{"METRIC", brief_id(answer.runs[0].id), brief_id(answer.runs[1].id), "CHANGE"}};
  for (const auto& [name, values] : metrics) {
    const auto [one, other] = values;
    table.push_back({printable(name), cell(one), cell(other),
                     one && other ? fmt::format("{:+.6g}", *other - *one) : "-"});
  }
  if (!metrics.empty()) print("{}", columns(table));
  if (all > metrics.size()) print("{} more are the same in both.\n", all - metrics.size());
}

int compare(const Arguments& arguments) {
  const Comparison answer =
      Reports(open_ledger(arguments)).compare(arguments.text("RUN"), arguments.text("OTHER"));
  if (arguments.has("--json")) {
    print_json(to_json(answer));
  } else if (answer.comparable) {
    print("comparable: both runs are reliable under {}\n", names_of(answer.runs[0].locks));
  } else {
    print("not comparable\n");
    for (const Difference& difference : answer.differences) {
      print("{}\n{}", printable(difference.reason), describe(difference.changes, 40));
    }
  }
  if (!arguments.has("--json")) print_results(answer);
  return answer.comparable ? status::success : status::negative;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "Say whether two runs are both reliable, with the same locks and models",
          "If not, it says what differs and exits 1.",
          "runlock compare 3f2a last",
          Options{{"RUN", "", "an id, a unique prefix or `last`", Option::required},
                  {"OTHER", "", "the other run", Option::required}} +
              ledger_option() + json_option(),
          compare};
}

}  // namespace runlock::cli
