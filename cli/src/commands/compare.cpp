#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

int compare(const Arguments& arguments) {
  const Comparison answer =
      Reports(open_ledger(arguments)).compare(arguments.text("RUN"), arguments.text("OTHER"));
  if (arguments.has("--json")) {
    print_json(to_json(answer));
  } else if (answer.comparable) {
    print("comparable: both runs are valid under {}\n", names_of(answer.runs[0].locks));
  } else {
    print("not comparable\n");
    for (const Difference& difference : answer.differences) {
      print("{}\n{}", printable(difference.reason), describe(difference.changes, 40));
    }
  }
  return answer.comparable ? status::success : status::negative;
}

}  // namespace

Command compare_command() {
  return {"compare",
          "Say whether two runs are both valid under the same locks",
          "If not, it says what differs and exits 1.",
          "runlock compare 3f2a last",
          Options{{"RUN", "", "an id, a unique prefix or `last`", Option::required},
                  {"OTHER", "", "the other run", Option::required}} +
              ledger_option() + json_option(),
          compare};
}

}  // namespace runlock::cli
