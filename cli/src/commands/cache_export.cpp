#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int cache_export(const Arguments& arguments) {
  open_ledger(arguments).export_entries(read_entry_filter(arguments),
                                        arguments.has("--quarantined"), print_json_line);
  return status::success;
}

}  // namespace

Command cache_export_command() {
  return {
      "cache export",
      "Print cache entries as JSON Lines",
      "Each has `value`, or `value_base64` when its bytes are not UTF-8.",
      "runlock cache export --instrument judge > answers.jsonl\nrunlock cache export --quarantined",
      Options{{"--quarantined", "", "include the entries that are never served"}} +
          entry_filter_options() +
          Options{{"--json", "", "accepted; the output is always JSON Lines"}},
      cache_export};
}

}  // namespace runlock::cli
