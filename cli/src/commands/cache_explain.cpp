#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int cache_explain(const Arguments& arguments) {
  const Measurement wanted = read_measurement(arguments);
  const Explanation answer =
      Reports(open_ledger(arguments)).explain(named_run(arguments).value_or("last"), wanted);
  if (arguments.has("--json")) {
    print_json(to_json(answer));
  } else {
    print(
        "{}: {}\n{}", answer.hit ? "hit" : "miss", printable(answer.reason),
        columns({{"key", answer.key}, {"scope", answer.scope}, {"payload", answer.payload_digest}},
                "  "));
    if (answer.similar) print("{}\n", printable(*answer.similar));
    if (answer.nearest.size() > 1) {
      print("Entries with this payload:\n");
      for (const NearEntry& entry : answer.nearest) {
        print("  run {}  {}\n", brief_id(entry.run), printable(entry.reason));
      }
    }
  }
  return answer.hit ? status::success : status::negative;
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
