#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

int postflight(const Arguments& arguments) {
  Outcome outcome;
  if (const auto code = arguments.count("--exit-code")) {
    if (*code > 255) fail(ErrorCode::bad_input, "--exit-code is at most 255");
    outcome.exit_code = static_cast<int>(*code);
  }
  const Run run = join_run(arguments);
  const Verdict verdict = run.finish(outcome);
  print_verdict(arguments, run.id(), verdict);
  return verdict.attribution == Attribution::valid ? status::success : status::negative;
}

}  // namespace

Command postflight_command() {
  return {"postflight",
          "Check a run that `preflight` opened, and close it",
          "It checks against the locks as they were at the preflight, and exits 1 unless the run "
          "is valid.",
          "runlock postflight --exit-code $?\nrunlock postflight last",
          Options{{"--exit-code", "N", "how the work ended"},
                  {"--root", "DIR", "where the files are now, if they have moved"}} +
              later_check_options(),
          postflight};
}

}  // namespace runlock::cli
