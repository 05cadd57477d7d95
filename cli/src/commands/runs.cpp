#include <algorithm>

#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

constexpr std::size_t rows_of_a_table = 50;

std::vector<std::string> listed(const Arguments& arguments, std::string_view key) {
  std::vector<std::string> values;
  for (const std::string& given : arguments.all(key)) {
    for (const std::string_view value : split(given, ',')) values.emplace_back(value);
  }
  return values;
}

RunFilter read_filter(const Arguments& arguments) {
  return {listed(arguments, "--attribution"), listed(arguments, "--state"),
          arguments.get("--instrument"),      arguments.get("--version"),
          arguments.get("--digest"),          arguments.pairs("--label"),
          arguments.get("--since"),           arguments.get("--until"),
          arguments.get("--finding"),         arguments.get("--path"),
          arguments.count("--limit")};
}

/// Quoted, and with an apostrophe before anything that a spreadsheet would take for a formula.
std::string csv_field(const std::string& printable_text) {
  const std::string_view start = trim(printable_text);
  std::string field = start.find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char c : printable_text) field += c == '"' ? "\"\"" : std::string(1, c);
  return field + '"';
}

void print_csv(const Json& runs) {
  print("id,attribution,state,exit_code,signal,started,ended,host,locks,digests,labels\r\n");
  for (const Json& run : runs.array()) {
    std::vector<std::string> fields;
    for (const char* key :
         {"id", "attribution", "state", "exit_code", "signal", "started", "ended", "host"}) {
      fields.push_back(run[key].is_null()      ? ""
                       : run[key].is_integer() ? cell(run[key])
                                               : csv_field(cell(run[key])));
    }
    std::vector<std::string> digests;
    for (const Json& lock : run["locks"].array()) digests.push_back(cell(lock["digest"]));
    for (const std::string& text : {names_of(run["locks"]), join(digests, ", "), labels_of(run)}) {
      fields.push_back(csv_field(text));
    }
    print("{}\r\n", join(fields, ","));
  }
}

void print_table(const Json& runs) {
  if (runs.array().empty()) return print("no runs match\n");
  Table table{{"RUN", "ATTRIBUTION", "STATE", "EXIT", "STARTED (UTC)", "LOCKS", "LABELS"}};
  for (const Json& run : runs.array()) {
    table.push_back({brief(run["id"]), painted(run["attribution"].string()), cell(run["state"]),
                     ending_of(run), cell(run["started"]).substr(0, 19), names_of(run["locks"]),
                     labels_of(run)});
  }
  print("{}", columns(table));
}

int runs(const Arguments& arguments) {
  if (arguments.has("--json") && arguments.has("--csv"))
    fail(ErrorCode::bad_input, "give --json or --csv, not both");
  const bool as_table = !arguments.has("--json") && !arguments.has("--csv");
  RunFilter filter = read_filter(arguments);
  const bool capped = as_table && !filter.limit;
  if (capped) filter.limit = rows_of_a_table + 1;
  const std::optional<Ledger> ledger = ledger_if_any(arguments);
  Json found = ledger ? ledger->runs(filter) : Json::Array();
  const bool has_more = capped && found.array().size() > rows_of_a_table;
  if (has_more) found.array().pop_back();
  as_table ? print_table(found) : arguments.has("--csv") ? print_csv(found) : print_json(found);
  if (has_more) print("These are the newest {}; --limit shows more.\n", rows_of_a_table);

  // A run without a postflight cannot be attributed either, and an empty list would hide that.
  const auto asks_for = [&](const char* name) {
    return std::ranges::count(filter.attributions, name) > 0;
  };
  if (ledger && asks_for("invalid") && !asks_for("unproven")) {
    filter.attributions = {"unproven"};
    const std::size_t unproven = ledger->count_runs(filter);
    write_to(as_table ? stdout : stderr,
             fmt::format("{} unproven{}\n",
                         count_of(unproven, "other run") + (unproven == 1 ? " is" : " are"),
                         unproven == 0 ? "." : "; list them with --attribution unproven."));
  }
  return status::success;
}

}  // namespace

Command runs_command() {
  return {
      "runs",
      "List runs, newest first",
      "A run is listed when all the given filters hold.",
      "runlock runs --attribution invalid\nrunlock runs --instrument judge --label arm=a --since "
      "7d --csv\n"
      "runlock runs --finding drift --path prompts/judge.txt",
      Options{{"--attribution", "WHICH", "valid, invalid, unproven or refused", Option::many},
              {"--state", "WHICH", "running, abandoned, open or closed", Option::many},
              {"--instrument", "NAME", "checked against this instrument or plan"},
              {"--version", "VERSION", "checked against this version"},
              {"--digest", "DIGEST", "checked against this lock; the start of the digest will do"},
              {"--label", "NAME=VALUE", "with this label", Option::many},
              {"--since", "TIME",
               "started at or after a UTC date or time, or within an age such as 7d"},
              {"--until", "TIME", "started before then"},
              {"--finding", "KIND", "with a finding of this kind"},
              {"--path", "PATH", "with this file or directory in a finding or a lock"},
              {"--limit", "N", "at most this many; default: 50 in a table, else all"},
              {"--csv", "", "print CSV"}} +
          json_option() + ledger_option(),
      runs};
}

}  // namespace runlock::cli
