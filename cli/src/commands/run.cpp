#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

void tell_verdict(const Arguments& arguments, const CommandReport& report) {
  Verdict verdict = report.verdict;
  if (arguments.has("--json")) return say("{}\n", to_json(report.run.id(), verdict).dump());
  if (report.run.refused()) return;
  if (const int status = shell_status(report.outcome); status != 0) {
    verdict.reason += fmt::format("; the command ended with status {}", status);
  }
  say("{}", describe_verdict(report.run.id(), verdict, stderr));
  for (const Refusal& refusal : report.refusals) say("runlock: {}\n", printable(refusal.detail));
  if (arguments.has("--custody")) say("It worked in {}\n", shown_path(report.run.root()));
}

int run(const Arguments& arguments) {
  CommandRequest request{read_run_request(arguments), arguments.has("--each-unit")};
  if (!arguments.has("--json")) request.on_preflight = say_preflight;
  const CommandReport report = runlock::run_command(request, to_terminal());
  tell_verdict(arguments, report);
  if (report.run.refused()) return status::refused;
  if (report.verdict.attribution != Attribution::valid) return status::invalid;
  return report.refusals.empty() ? shell_status(report.outcome) : status::call_refused;
}

}  // namespace

Command run_command() {
  return {
      "run",
      "Run a command between two checks, and record it",
      "The command keeps standard input and output, and gets RUNLOCK_RUN, RUNLOCK_LEDGER and\n"
      "RUNLOCK_ROOT. The status is the command's, except 121 refused, 122 invalid, 123 a call\n"
      "was refused or paid for against the rules, and 125 runlock failed.",
      "runlock run -- python3 harness.py\n"
      "runlock run --lock generator.lock.json --lock judge.lock.json --label arm=a -- ./evaluate\n"
      "runlock run --lock run-004 --each-unit -- ./run-unit.sh",
      begin_options() +
          Options{{"--custody", "", "start the command in a read-only copy of the locked files"},
                  {"--each-unit", "", "run it once for each pack and replicate of the plan"},
                  {"--json", "", "give the verdict as a line of JSON, on standard error"}},
      run,
      true};
}

}  // namespace runlock::cli
