
#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

int recover(const Arguments& arguments) {
  const Ledger ledger = open_ledger(arguments);
  const CheckOptions check = read_check(arguments);
  if (const auto named = named_run(arguments)) {
    const std::string run = ledger.join(*named).id();
    const Verdict verdict = ledger.recover(run, check);
    print_verdict(arguments, run, verdict);
    return verdict.attribution == Attribution::valid ? status::success : status::negative;
  }
  int result = status::success;
  Json::Array recovered;
  const Json abandoned = ledger.runs({.states = {"abandoned"}});
  for (const Json& record : abandoned.array()) {
    const std::string& run = record["id"].string();
    try {
      const Verdict verdict = ledger.recover(run, check);
      recovered.push_back(to_json(run, verdict));
      if (!arguments.has("--json")) print_verdict(arguments, run, verdict);
      if (verdict.attribution != Attribution::valid) result = std::max(result, status::negative);
    } catch (const Error& error) {
      say("runlock: cannot recover run {}: {}\n", brief(run), printable_lines(error.what()));
      result = status::could_not_act;
    }
  }
  if (arguments.has("--json")) {
    print_json(recovered);
  } else if (abandoned.array().empty()) {
    print("no run is abandoned\n");
  }
  return result;
}

}  // namespace

Command recover_command() {
  return {"recover",
          "Give an abandoned run its late postflight",
          "The run is valid only if nothing was touched since its preflight. With no run named or\n"
          "current, it recovers all that are abandoned.",
          "runlock recover\nrunlock recover 3f2a",
          later_check_options(),
          recover};
}

}  // namespace runlock::cli
