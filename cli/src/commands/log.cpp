#include <utility>

#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

std::string lock_name_in(const Json& lock) {
  return std::string(trim(cell(lock["instrument"]) + ' ' + cell(lock["version"])));
}

/// Shows whichever of the usual members an event has, so a new kind of event needs nothing here.
std::string summary_of(const Json& event) {
  const Json& body = event["body"];
  std::vector<std::string> parts;
  if (body["pass"].is_bool()) parts.push_back(painted(body["pass"].boolean() ? "pass" : "fail"));
  if (body["locks"].is_array()) {
    std::vector<std::string> names;
    for (const Json& lock : body["locks"].array()) names.push_back(lock_name_in(lock));
    parts.push_back(join(names, ", "));
  }
  if (body["digest"].is_string())
    parts.push_back(lock_name_in(body) + ' ' + brief_id(cell(body["digest"])));
  if (body["source"].is_string()) parts.push_back("by run " + brief_id(cell(body["source"])));
  for (const char* key : {"keep_version", "reason", "method", "status", "worker", "pack",
                          "replicate", "count", "cause", "paid", "exit_code", "signal"}) {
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
      print("{}  {:10}  {:12}  {}\n", cell(event["time"]), cell(event["kind"]),
            brief_id(cell(event["run"])), summary_of(event));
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
