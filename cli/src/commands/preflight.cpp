#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

int preflight(const Arguments& arguments) {
  RunRequest request = read_run_request(arguments);
  request.options.owned = false;
  const Run run = begin_run(request, to_terminal());
  if (arguments.has("--json")) {
    print_json(Json::Object{{"id", run.id()},
                            {"pass", !run.refused()},
                            {"findings", runlock::to_json(run.preflight())}});
  } else {
    say_preflight(run);
    if (!run.refused()) print("{}\n", run.id());
  }
  return run.refused() ? status::negative : status::success;
}

}  // namespace

Command preflight_command() {
  return {"preflight",
          "Open a run and print its id",
          "For work that `run` cannot wrap. The run is `open` until `postflight` closes it.",
          "RUNLOCK_RUN=$(runlock preflight --label job=17) && export RUNLOCK_RUN",
          begin_options() + json_option(),
          preflight};
}

}  // namespace runlock::cli
