#include "inputs.hpp"
#include "output.hpp"
#include "runlock/workflow/results.hpp"

namespace runlock::cli {
namespace {

std::string summary_of(const VersionRecord& version) {
  std::vector<std::string> names;
  for (const Change& change : version.changes) {
    if (change.group != "lock")
      names.push_back(parse_role(change.group) ? change.name : change.group + ' ' + change.name);
  }
  constexpr std::size_t most = 3;
  const std::string more =
      names.size() > most ? fmt::format(" and {} more", names.size() - most) : "";
  names.resize(std::min(names.size(), most));
  return printable((version.previous ? join(names, ", ") + more : "(the first)") +
                   (version.provisional ? " (provisional)" : "") +
                   (version.keep_version ? "; kept its version: " + *version.keep_version : ""));
}

int perform_versions(const Arguments& arguments) {
  const std::optional<Ledger> ledger = ledger_if_any(arguments);
  const auto versions = ledger ? Results(*ledger).versions(arguments.get("INSTRUMENT"))
                               : std::vector<VersionRecord>();
  if (arguments.has("--json")) {
    print_json(to_json(versions));
    return status::success;
  }
  Table table{{"INSTRUMENT", "VERSION", "LOCK", "SINCE", "BY", "RUNS", "CHANGED"}};
  for (const VersionRecord& version : versions) {
    table.push_back({printable(version.instrument), printable(version.version),
                     brief_id(version.digest.value_or("")), printable(version.time.substr(0, 19)),
                     printable(version.user.value_or("-")), std::to_string(version.runs),
                     summary_of(version)});
  }
  print("{}", versions.empty() ? "no versions\n" : columns(table));
  return status::success;
}

}  // namespace

Command versions_command() {
  return {"versions",
          "List an instrument's history",
          "`diff` and `restore` take these versions, or the start of a lock's digest.",
          "runlock versions\nrunlock versions support-judge --json",
          Options{{"INSTRUMENT", "", "default: all"}} + ledger_option() + json_option(),
          perform_versions};
}

}  // namespace runlock::cli
