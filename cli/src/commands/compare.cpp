
#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/lock_files.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

std::vector<Change> changes_in(const Json& difference) {
  const auto text = [](const Json& value) { return value.is_null() ? "" : value.string(); };
  std::vector<Change> changes;
  for (const Json& c : difference["changes"].array()) {
    changes.push_back({text(c["change"]), text(c["group"]), text(c["name"]), text(c["before"]),
                       text(c["after"])});
  }
  return changes;
}

int compare(const Arguments& arguments) {
  const Json answer =
      open_ledger(arguments).compare(arguments.text("RUN"), arguments.text("OTHER"));
  const bool comparable = answer["comparable"].boolean();
  if (arguments.has("--json")) {
    print_json(answer);
  } else if (comparable) {
    print("comparable: both runs are valid under {}\n",
          names_of(answer["runs"].array()[0]["locks"]));
  } else {
    print("not comparable\n");
    for (const Json& difference : answer["differences"].array()) {
      print("{}\n{}", cell(difference["reason"]), describe(changes_in(difference), 40));
    }
  }
  return comparable ? status::success : status::negative;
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
