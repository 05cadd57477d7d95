#include "inputs.hpp"
#include "output.hpp"
#include "runlock/workflow/results.hpp"

namespace runlock::cli {
namespace {

int perform_restore(const Arguments& arguments) {
  const RestoreReport report =
      restore_version(open_checked(ledger_path(arguments)), arguments.text("VERSION"),
                      arguments.get("--instrument"), arguments.text("--output"));
  if (arguments.has("--json")) {
    print_json(to_json(report));
  } else {
    print("restored {} in {}\n", count_of(report.restored.size(), "file"),
          printable(arguments.text("--output")));
    if (!report.lacking.empty())
      print("The ledger does not keep these; `store` in runlock.toml says what it keeps:\n");
    for (const std::string& path : report.lacking) print("  {}\n", printable(path));
  }
  return report.lacking.empty() ? status::success : status::negative;
}

}  // namespace

Command restore_command() {
  return {"restore",
          "Write out the files of an earlier version",
          "It needs `store = [\"files\"]` in runlock.toml at the freeze. It replaces no file, and\n"
          "exits 1 if it lacks some, which it names.",
          "runlock restore v3 -o ../judge-v3",
          Options{{"VERSION", "", "a version, or the start of a lock's digest", Option::required},
                  {"-o,--output", "DIR", "where to write", Option::required},
                  {"--instrument", "NAME", "whose version it is, if several have it"}} +
              ledger_option() + json_option(),
          perform_restore};
}

}  // namespace runlock::cli
