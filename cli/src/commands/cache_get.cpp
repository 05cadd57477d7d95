#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int cache_get(const Arguments& arguments) {
  const Measurement wanted = read_measurement(arguments);
  const Cache cache = join_run(arguments).cache();
  const std::optional<Value> value = cache.get(wanted);
  if (const std::string advice = value ? "" : cache.advice_on_miss(wanted); !advice.empty())
    to_terminal().warn(advice);
  if (!arguments.has("--json")) {
    if (value) write_to(stdout, value->bytes);
  } else if (!value) {
    print_json(Json::Object{{"hit", false}});
  } else if (is_utf8(value->bytes)) {
    print_json(Json::Object{{"hit", true}, {"value", value->bytes}});
  } else {
    print_json(Json::Object{{"hit", true}, {"value_base64", to_base64(value->bytes)}});
  }
  return value ? status::success : status::negative;
}

}  // namespace

Command cache_get_command() {
  return {"cache get",
          "Write a stored value to standard output",
          "A miss prints nothing and exits 1.",
          "runlock cache get --step judge --model m --payload @request.json",
          measurement_options() + json_option(),
          cache_get};
}

}  // namespace runlock::cli
