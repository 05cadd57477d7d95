
#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

int preflight(const Arguments& arguments) {
  RunOptions options = read_run_options(arguments);
  options.owned = false;
  std::vector<FrozenLock> locks = read_locks(arguments);
  const Run run = ledger_for_run(arguments).begin(std::move(locks), std::move(options));
  if (arguments.has("--json")) {
    print_json(Json::Object{{"id", run.id()},
                            {"pass", !run.refused()},
                            {"findings", runlock::to_json(run.preflight())}});
  } else {
    tell_preflight(run);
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
