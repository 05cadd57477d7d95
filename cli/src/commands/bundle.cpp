#include "inputs.hpp"
#include "output.hpp"
#include "runlock/workflow/results.hpp"

namespace runlock::cli {
namespace {

int perform_bundle(const Arguments& arguments) {
  const std::string target = arguments.text("--output");
  const BundleRecord bundle =
      Results(open_ledger(arguments))
          .bundle(arguments.text("RUN"), target, !arguments.has("--no-requests"));
  arguments.has("--json")
      ? print_json(
            Json::Object{{"bundle", as_utf8(target)}, {"run", bundle.run}, {"made", bundle.made}})
      : print("wrote run {} to {}\n", brief_id(bundle.run), printable(target));
  return status::success;
}

}  // namespace

Command bundle_command() {
  return {
      "bundle",
      "Write one run and its answers to a file that others can replay",
      "`run --replay FILE` runs from it without a provider. `show`, `which`, `audit` and "
      "`restore`\n"
      "read it with --ledger FILE.",
      "runlock bundle last -o table-2.runlock",
      Options{{"RUN", "", "an id, a unique prefix or `last`", Option::required},
              {"-o,--output", "FILE", "a path that does not exist yet", Option::required},
              {"--no-requests", "", "leave out the stored requests, and the excerpts of items"}} +
          ledger_option() + json_option(),
      perform_bundle};
}

}  // namespace runlock::cli
