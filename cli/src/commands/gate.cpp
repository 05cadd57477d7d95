#include "inputs.hpp"
#include "output.hpp"
#include "runlock/analysis/comparison.hpp"
#include "runlock/workflow/results.hpp"

namespace runlock::cli {
namespace {

int perform_gate(const Arguments& arguments) {
  const std::string format = read_format(arguments, {"text", "json", "markdown"});
  const GateReport report = gate(open_checked(ledger_path(arguments)), arguments.get("NEW"),
                                 arguments.get("--base"), arguments.has("--allow-vouched"));
  format == "json"
      ? print_json(to_json(report))
      : print("{}", describe(report, format == "text" ? Markup::text : Markup::markdown));
  return report.pass ? status::success : status::negative;
}

}  // namespace

Command gate_command() {
  return {"gate",
          "Hold a run to the thresholds that were frozen in its lock",
          "It exits 0 only when every gate passes, the base's too. None passes unless all that "
          "differs\nfrom the base is in both specs' `under_test`.",
          "runlock gate\nrunlock gate --base main --format markdown",
          Options{{"NEW", "", "a run, a version, a git revision or a label; default: the last run"},
                  {"--base", "BASE",
                   "the same; default: the last earlier version that no gate held back"},
                  {"--format", "FORMAT", "text, json or markdown"}} +
              vouched_option() + ledger_option() + json_option(),
          perform_gate};
}

}  // namespace runlock::cli
