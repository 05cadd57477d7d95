#include "verdicts.hpp"

#include <algorithm>

#include "output.hpp"

namespace runlock::cli {

std::string names_of(const std::vector<FrozenLock>& locks) {
  Json::Array named;
  for (const FrozenLock& lock : locks) {
    named.emplace_back(
        Json::Object{{"instrument", lock.instrument()}, {"version", lock.version()}});
  }
  return names_of(Json(named));
}

std::string names_of(const Json& locks) {
  std::vector<std::string> names;
  for (const Json& lock : locks.array()) {
    names.emplace_back(trim(cell(lock["instrument"]) + ' ' + cell(lock["version"])));
  }
  return join(names, ", ");
}

std::string labels_of(const Json& run) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : run["labels"].object())
    pairs.push_back(printable(key) + '=' + cell(value));
  return join(pairs, " ");
}

std::string ending_of(const Json& outcome) {
  return outcome["signal"].is_null() ? cell(outcome["exit_code"])
                                     : "signal " + cell(outcome["signal"]);
}

std::string failure_of(const std::vector<FrozenLock>& locks, const Findings& findings) {
  std::vector<FrozenLock> failed;
  for (const FrozenLock& lock : locks) {
    const bool at_fault = std::ranges::any_of(findings, [&](const Finding& f) {
      return !f.advisory && (f.instrument.empty() || f.instrument == lock.instrument());
    });
    if (at_fault) failed.push_back(lock);
  }
  return fmt::format("{} {} not as frozen ({})", names_of(failed),
                     failed.size() == 1 ? "is" : "are",
                     count_of(std::ranges::count(findings, false, &Finding::advisory), "finding"));
}

std::string remedy_for(const Findings& findings) {
  switch (first_error(findings).value_or(Finding{FindingKind::touched}).kind) {
    case FindingKind::schema_invalid:
    case FindingKind::lock_edited:
      return "Restore the lock from version control, or write it again with `runlock freeze`.\n";
    case FindingKind::provisional:
      return "When it is final, remove `provisional` from the spec and run `runlock freeze`.\n";
    case FindingKind::drift:
    case FindingKind::missing:
    case FindingKind::untracked:
      return "Restore the files, or set a new version in the spec and run `runlock freeze`.\n";
    case FindingKind::dimension_drift:
      return "Restore the value, or declare it under a new version and run `runlock freeze`.\n";
    default:
      return "";
  }
}

std::string describe_limits(const Json& limits) {
  Table table{{"evidence", "shows", "leaves open"}};
  for (const Json& row : limits.array()) {
    table.push_back({cell(row["evidence"]), cell(row["shows"]), cell(row["leaves_open"])});
  }
  return columns(table, "  ");
}

std::string describe_plan(const Json& plan) {
  std::string text = fmt::format("plan {} (access tier {}, seed {})\n", cell(plan["plan_name"]),
                                 cell(plan["access_tier"]), cell(plan["root_seed"]));
  for (const Json& pack : plan["packs"].array()) {
    std::vector<std::string> hosts;
    for (const Json& host : pack["egress"].array()) hosts.push_back(cell(host));
    const Json& resources = pack["resources"];
    text += fmt::format("  {}, {}\n", cell(pack["id"]),
                        count_of(pack["seeds"].array().size(), "replicate"));
    text +=
        columns({{"image", cell(pack["image"])},
                 {"egress", hosts.empty() ? "none" : join(hosts, ", ")},
                 {"resources", fmt::format("{} MB, {} CPUs, {} pids", cell(resources["memory_mb"]),
                                           cell(resources["cpus"]), cell(resources["pids"]))}},
                "    ");
  }
  return text + "  Egress and resources are the images' declarations: recorded, not enforced.\n";
}

void tell_preflight(const Run& run) {
  const Findings& findings = run.preflight();
  if (run.refused()) {
    say("{}: {}; nothing was run\n{}{}", painted("refused", stderr),
        failure_of(run.locks(), findings), describe(findings), remedy_for(findings));
  } else if (!findings.empty()) {
    say("runlock: the preflight passed, with remarks\n{}", describe(findings));
  }
  for (const auto& [id, attribution] : run.recovered()) {
    say("runlock: recovered the abandoned run {} as {}{}\n", brief(id),
        painted(name_of(attribution), stderr),
        attribution == Attribution::valid
            ? ""
            : "; what no checkpoint vouched for will be paid for again");
  }
}

std::string describe_verdict(const std::string& run, const Verdict& verdict, std::FILE* stream) {
  std::string text =
      fmt::format("{}: run {}: {}\n{}", painted(name_of(verdict.attribution), stream), brief(run),
                  printable(verdict.reason), describe(verdict.findings));
  if (verdict.attribution == Attribution::invalid) {
    text += "Its outputs are kept. Cache entries that no check vouched for are quarantined.\n";
  }
  return text;
}

Json to_json(const std::string& run, const Verdict& verdict) {
  return Json::Object{{"id", run},
                      {"pass", !first_error(verdict.findings)},
                      {"findings", runlock::to_json(verdict.findings)},
                      {"attribution", name_of(verdict.attribution)},
                      {"reason", verdict.reason}};
}

void print_verdict(const Arguments& arguments, const std::string& run, const Verdict& verdict) {
  if (arguments.has("--json")) return print_json(to_json(run, verdict));
  print("{}", describe_verdict(run, verdict, stdout));
}

}  // namespace runlock::cli
