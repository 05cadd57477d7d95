
#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

std::string summary_of(const Json& event) {
  const Json& body = event["body"];
  std::vector<std::string> parts;
  if (body["pass"].is_bool()) parts.push_back(painted(body["pass"].boolean() ? "pass" : "fail"));
  if (body["locks"].is_array()) parts.push_back(names_of(body["locks"]));
  if (body["digest"].is_string())
    parts.push_back(names_of(Json(Json::Array{body})) + ' ' + brief(body["digest"]));
  if (body["source"].is_string()) parts.push_back("by run " + brief(body["source"]));
  for (const char* key : {"keep_version", "reason", "method", "status", "worker", "pack",
                          "replicate", "count", "exit_code", "signal"}) {
    if (!body[key].is_null()) parts.push_back(fmt::format("{}={}", key, cell(body[key])));
  }
  if (body["findings"].is_array() && !body["findings"].array().empty()) {
    parts.push_back(count_of(body["findings"].array().size(), "finding"));
  }
  return join(parts, "  ");
}

int log(const Arguments& arguments) {
  const bool as_json = arguments.has("--json");
  const std::optional<std::string> run = arguments.get("RUN");
  bool first = true;
  if (const std::optional<Ledger> ledger = ledger_if_any(arguments)) {
    ledger->log(run, [&](const Json& event) {
      if (as_json) {
        print("{}", std::exchange(first, false) ? '[' : ',');
        return print_json_line(event);
      }
      print("{}  {:10}  {:12}  {}\n", cell(event["time"]), cell(event["kind"]), brief(event["run"]),
            summary_of(event));
    });
  }
  if (as_json) print("{}]\n", first ? "[" : "");
  return status::success;
}

}  // namespace

Command log_command() {
  return {"log",
          "List events, oldest first",
          "",
          "runlock log\nrunlock log last --json",
          Options{{"RUN", "", "only this run's events"}} + ledger_option() + json_option(),
          log};
}

}  // namespace runlock::cli
