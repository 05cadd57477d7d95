
#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int cache_explain(const Arguments& arguments) {
  const Measurement wanted = read_measurement(arguments);
  const Json answer = open_ledger(arguments).explain(named_run(arguments).value_or("last"), wanted);
  const bool hit = answer["hit"].boolean();
  if (arguments.has("--json")) {
    print_json(answer);
  } else {
    print("{}: {}\n{}", hit ? "hit" : "miss", cell(answer["reason"]),
          columns({{"key", cell(answer["key"])},
                   {"scope", cell(answer["scope"])},
                   {"payload", cell(answer["payload_digest"])}},
                  "  "));
    if (answer["nearest"].array().size() > 1) {
      print("Entries with this payload:\n");
      for (const Json& entry : answer["nearest"].array())
        print("  run {}  {}\n", brief(entry["run"]), cell(entry["reason"]));
    }
  }
  return hit ? status::success : status::negative;
}

}  // namespace

Command cache_explain_command() {
  return {"cache explain",
          "Say why a lookup hits or misses",
          "It looks as the current run would, else as the last one, and exits 1 for a miss.",
          "runlock cache explain --step judge --model m --payload @request.json",
          measurement_options() + json_option(),
          cache_explain};
}

}  // namespace runlock::cli
