#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int cache_exec(const Arguments& arguments) {
  if (arguments.text("--payload") == "@-") {
    fail(ErrorCode::bad_input,
         "standard input is the command's; give the payload as JSON or @FILE");
  }
  const Measurement measurement = read_measurement(arguments);
  const std::optional<double> cost = read_cost(arguments);
  const auto write = [](std::string_view bytes) { write_to(stdout, bytes); };
  return run_cached(join_run(arguments).cache(), measurement, cost, arguments.command, write,
                    to_terminal());
}

}  // namespace

Command cache_exec_command() {
  return {"cache exec",
          "Serve a command's stored output, or run it and store that",
          "Output is stored only if the command exits 0, and callers in one run share one call.\n"
          "The command is not part of the key: put all that the answer depends on in the payload.",
          "runlock cache exec --step judge --model m --payload @request.json -- ./ask-provider "
          "request.json",
          measurement_options() + cost_option(),
          cache_exec,
          true};
}

}  // namespace runlock::cli
