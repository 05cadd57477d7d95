
#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/file.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

void print_check(std::string_view name, const Json& check) {
  print("{:10}  {}  {}\n{}", name, cell(check["time"]),
        painted(check["pass"].boolean() ? "pass" : "fail"),
        describe(findings_from_json(check["findings"])));
}

std::string ids_of(const Json& runs) {
  std::vector<std::string> ids;
  for (const Json& id : runs.array()) ids.push_back(brief(id));
  return join(ids, " ");
}

void print_facts(const Json& run) {
  Table facts{{"state", cell(run["state"])}, {"host", cell(run["host"])}, {"exit", ending_of(run)}};
  const auto add = [&](const char* name, const std::string& text) {
    if (!text.empty()) facts.push_back({name, text});
  };
  if (!run["postflight"]["exception"].is_null())
    add("exception", cell(run["postflight"]["exception"]));
  std::vector<std::string> words;
  for (const Json& word : run["command"].array()) {
    words.push_back(word.string().find_first_of(" \"'") == std::string::npos
                        ? cell(word)
                        : printable(word.dump()));
  }
  add("command", join(words, " "));
  add("labels", labels_of(run));
  for (const Json& lock : run["locks"].array()) {
    add("lock", fmt::format("{}  {}", names_of(Json(Json::Array{lock})), cell(lock["digest"])));
  }
  if (!run["custody"].is_null())
    add("custody", cell(run["custody"]) + "  (its copy, and what it wrote there)");
  const Json& cache = run["cache"];
  add("cache", fmt::format("{}: {} hit, {} missed, {} written, {} vouched for; cost saved {}",
                           cell(cache["mode"]), cell(cache["hits"]), cell(cache["misses"]),
                           cell(cache["written"]), cell(cache["vouched"]), cell(cache["saved"])));
  add("served by", ids_of(cache["served_by"]));
  add("served to", ids_of(cache["served_to"]));
  print("{}\n", columns(facts, "  "));
}

void print_events(const Json& run) {
  print_check("preflight", run["preflight"]);
  for (const Json& check : run["checkpoints"].array()) print_check("checkpoint", check);
  std::map<std::string, std::size_t> passed_batches;
  for (const Json& batch : run["batches"].array()) {
    if (batch["pass"].boolean()) {
      ++passed_batches[cell(batch["worker"])];
    } else {
      print_check("batch on " + cell(batch["worker"]), batch);
    }
  }
  for (const auto& [host, count] : passed_batches)
    print("{:10}  {} passed on {}\n", "batches", count, host);
  for (const Json& unit : run["units"].array()) {
    print("{:10}  {}  {} replicate {}: {}\n", "unit", cell(unit["started"]), cell(unit["pack"]),
          cell(unit["replicate"]),
          unit["ended"].is_null() ? "no end recorded" : "exit " + ending_of(unit));
  }
  const Json& postflight = run["postflight"];
  if (!postflight.is_null())
    print_check(postflight["late"].boolean() ? "recovered" : "postflight", postflight);
  for (const Json& revocation : run["revocations"].array()) {
    print("{:10}  {}  {}\n", "revoked", cell(revocation["time"]), cell(revocation["reason"]));
  }
}

void print_anchors(const Json& run) {
  std::map<std::string, Json> best;
  for (const Json& anchor : run["anchors"].array()) {
    Json& kept = best[cell(anchor["instrument"]) + ", " + cell(anchor["method"])];
    if (kept["status"] != "verified" || anchor["status"] == "verified") kept = anchor;
  }
  if (best.empty()) return;
  print("\nThe run started at {}, by this ledger's clock.\n", cell(run["started"]));
  for (const auto& [name, anchor] : best) {
    print("  anchor of {}: {}: {}\n", name, painted(cell(anchor["status"])),
          cell(anchor["detail"]));
  }
  print(
      "An anchor does not prove when the run happened, nor that no other lock was anchored too.\n");
}

int show_plan(const Arguments& arguments, const FrozenLock& lock) {
  if (!lock.plan) {
    fail(ErrorCode::bad_input, "{} is not a frozen plan; `show` takes a run or a plan",
         shown_path(lock.path));
  }
  const Json plan = Json::parse(lock.document);
  arguments.has("--json") ? print_json(plan)
                          : print("{}{}\n", describe_plan(plan), Digest::of(lock.document).str());
  say("{}", describe(lock.findings));
  return lock.findings.empty() ? status::success : status::negative;
}

int show(const Arguments& arguments) {
  const std::string name = named_run(arguments).value_or("last");
  const bool could_be_run =
      name == "last" || name.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (!could_be_run && path_exists(name)) return show_plan(arguments, load_lock(name));
  const Json run = open_ledger(arguments).show(name);
  if (arguments.has("--json")) {
    print_json(run);
    return status::success;
  }
  print("run {} is {}: {}\n", cell(run["id"]), painted(run["attribution"].string()),
        cell(run["reason"]));
  print_facts(run);
  print_events(run);
  if (!run["plan"].is_null()) print("\n{}", describe_plan(run["plan"]));
  print_anchors(run);
  print("\n{}", describe_limits(run["limits"]));
  return status::success;
}

}  // namespace

Command show_command() {
  return {"show",
          "Tell one run's story, or present a frozen plan",
          "",
          "runlock show last\nrunlock show 3f2a --json\nrunlock show run-004",
          Options{{"RUN", "",
                   "an id, a unique prefix, `last`, or a plan's directory; default: $RUNLOCK_RUN, "
                   "else `last`"}} +
              ledger_option() + json_option(),
          show};
}

}  // namespace runlock::cli
