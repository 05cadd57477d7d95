#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int vouch(const Arguments& arguments) {
  const std::size_t released =
      open_ledger(arguments).vouch(arguments.text("RUN"), arguments.text("--reason"));
  if (arguments.has("--json")) {
    print_json(Json::Object{{"released", released}});
  } else if (released == 0) {
    print("the run has no quarantined entry that can be released\n");
  } else {
    print("released {}; the run keeps its attribution\n", count_of(released, "entry"));
  }
  return status::success;
}

}  // namespace

Command vouch_command() {
  return {"vouch",
          "Release a closed run's quarantined entries, on your word",
          "The run stays invalid, and runs that are served its entries say what they rest on.\n"
          "`revoke` undoes it.",
          "runlock vouch last --reason 'only a comment in plot.py changed'",
          Options{{"RUN", "", "an id, a unique prefix or `last`", Option::required},
                  {"--reason", "TEXT", "why the entries are good", Option::required}} +
              ledger_option() + json_option(),
          vouch};
}

}  // namespace runlock::cli
