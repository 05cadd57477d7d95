#include "inputs.hpp"
#include "output.hpp"
#include "runlock/workflow/sync.hpp"

namespace runlock::cli {
namespace {

int revoke(const Arguments& arguments) {
  const auto reached = revoke_and_share(open_ledger(arguments), arguments.text("RUN"),
                                        arguments.text("--reason"), to_terminal());
  if (arguments.has("--json")) {
    print_json(Json::Object{{"revoked", reached}});
    return status::success;
  }
  print("revoked run {}; its cache entries are quarantined\n", brief_id(reached.at(0)));
  for (std::size_t i = 1; i < reached.size(); ++i)
    print("  run {} depended on it, and is invalid too\n", brief_id(reached[i]));
  return status::success;
}

}  // namespace

Command revoke_command() {
  return {"revoke",
          "Make a run invalid, with every run that was served its entries",
          "This cannot be undone. Nothing is deleted.",
          "runlock revoke 3f2a --reason 'the provider served a fallback model'",
          Options{{"RUN", "", "an id, a unique prefix or `last`", Option::required},
                  {"--reason", "TEXT", "why", Option::required}} +
              ledger_option() + json_option(),
          revoke};
}

}  // namespace runlock::cli
