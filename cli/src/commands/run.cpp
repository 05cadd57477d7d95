#include <algorithm>
#include <array>

#include "inputs.hpp"
#include "output.hpp"
#include "verdicts.hpp"
#include "waiting.hpp"

namespace runlock::cli {
namespace {

/// The settings of the project file that a flag --no-NAME turns off.
constexpr std::array<std::pair<const char*, const char*>, 10> switches{
    {{"--no-gateway", "gateway"},
     {"--no-prices", "prices"},
     {"--no-max-cost", "max_cost"},
     {"--no-max-calls", "max_calls"},
     {"--no-ignore-field", "ignore_fields"},
     {"--no-cache-outside-state", "cache_outside_state"},
     {"--no-output", "outputs"},
     {"--no-metrics", "metrics"},
     {"--no-sync", "sync"},
     {"--no-trace", "trace"}}};

Options service_options() {
  Options options{
      {"--gateway", "", "cache the command's calls to providers, through a server on loopback"},
      {"--upstream", "NAME=URL", "where openai, anthropic, google or any other provider is",
       Option::many},
      {"--upstream-id", "NAME=TEXT", "what it serves; needed unless it is a known provider",
       Option::many},
      {"--router", "NAME", "this upstream may have several models answer for one", Option::many},
      {"--prices", "FILE", "prices by the token, in LiteLLM's format"},
      {"--max-cost", "NUMBER", "refuse calls once this much is spent"},
      {"--max-calls", "N", "refuse calls once this many are paid for"},
      {"--resume", "RUN", "for a harness that asks only for the samples that run did not deliver"},
      {"--ignore-field", "NAME", "leave this member of a body, or this header, out of keys",
       Option::many},
      {"--cache-outside-state", "", "also cache requests with hosted tools, URLs or earlier turns"},
      {"--listen", "ADDRESS", "let other machines reach the gateway, unencrypted, at this address"},
      {"--checkpoint-every", "TIME", "such as 5m, or never; default: 60s"},
      {"--trace", "", "report the files that the command reads and that no lock covers"},
      {"--output", "PATTERN", "record the digest of each matching file that it writes",
       Option::many},
      {"--metrics", "FILE", "record the numbers in this JSON file; a glob will do"},
      {"--sync", "DIR", "exchange runs and answers with this directory, before, during and after"}};
  for (const auto& [flag, setting] : switches) {
    options.push_back({flag, "", fmt::format("do without `{}` of runlock.toml", setting)});
  }
  return options;
}

RunServices read_services(const Arguments& arguments) {
  const std::vector<std::string> ignored = arguments.all("--ignore-field");
  RunServices services{
      .gateway_options = {.prices = arguments.text("--prices"),
                          .max_cost = read_cost(arguments, "--max-cost"),
                          .max_calls = arguments.count("--max-calls"),
                          .ignored_fields = {ignored.begin(), ignored.end()},
                          .caches_outside_state = arguments.has("--cache-outside-state")},
      .checkpoint_every = arguments.text("--checkpoint-every"),
      .outputs = arguments.all("--output"),
      .metrics = arguments.text("--metrics"),
      .sync = arguments.text("--sync")};
  GatewayOptions& gateway = services.gateway_options;
  for (const auto& [name, url] : arguments.pairs("--upstream")) gateway.upstreams[name].url = url;
  for (const auto& [name, id] : arguments.pairs("--upstream-id")) gateway.upstreams[name].id = id;
  for (const std::string& name : arguments.all("--router"))
    gateway.upstreams[name].is_router = true;
  gateway.address = arguments.get("--listen").value_or(gateway.address);
  if (arguments.has("--gateway")) services.gateway = true;
  if (arguments.has("--trace")) services.trace = true;
  for (const auto& [flag, setting] : switches) {
    if (arguments.has(flag)) services.without.insert(setting);
  }
  return services;
}

void tell_verdict(const Arguments& arguments, const CommandReport& report) {
  const Verdict& verdict = report.verdict;
  if (arguments.has("--json")) {
    Json line = to_json(report.run.id(), verdict);
    if (report.gateway) line.object()["gateway"] = runlock::to_json(*report.gateway);
    return say("{}\n", line.dump());
  }
  if (report.run.refused()) return;
  say("{}", describe_verdict(report.run.id(), verdict, stderr));
  for (const Refusal& refusal : verdict.refusals) {
    if (verdict.refusals.size() > 1) say("runlock: {}\n", printable(refusal.detail));
  }
  if (arguments.has("--custody")) say("It worked in {}\n", shown_path(report.run.root()));
  if (!report.gateway) return;
  const bool is_stale = report.gateway->paid == 0 && report.gateway->served > 0;
  say("runlock: {}{}\n", describe(*report.gateway), is_stale ? "; no answer was fresh" : "");
}

int run(const Arguments& arguments) {
  CommandRequest request{read_run_request(arguments)};
  request.run.services = read_services(arguments);
  request.unit = arguments.count("--unit");
  request.remaining_units = arguments.has("--remaining");
  request.each_unit = arguments.has("--each-unit") || request.unit || request.remaining_units;
  request.on_preflight = [&arguments](const Run& begun) {
    stop_showing_work();
    if (!arguments.has("--json")) say_preflight(begun);
  };
  const CommandReport report = runlock::run_command(request, to_terminal());
  tell_verdict(arguments, report);
  if (!report.unsynced.empty()) throw Error(ErrorCode::unsynced, report.unsynced);
  if (report.run.refused()) return status::refused;
  if (report.verdict.attribution != Attribution::valid) return status::invalid;
  // A command that was ended by a signal leaves its calls unanswered as a matter of course.
  const bool was_stopped = shell_status(report.outcome) > 128;
  const bool had_bad_calls = std::ranges::any_of(report.verdict.doubts, [&](const Doubt& doubt) {
    return doubt.kind == "refused-call" || (doubt.kind == "unanswered-call" && !was_stopped) ||
           doubt.kind == "repeated-samples" || doubt.kind == "not-reproduced";
  });
  return had_bad_calls ? status::bad_calls : shell_status(report.outcome);
}

}  // namespace

Command run_command() {
  return {
      "run",
      "Run a command between two checks, and record it",
      "The command keeps standard input and output, and gets RUNLOCK_RUN, RUNLOCK_LEDGER and\n"
      "RUNLOCK_ROOT. In COMMAND, {gateway} stands for the gateway's address. The status is the\n"
      "command's, except 121 refused, 122 invalid or unproven, 123 a call was refused or "
      "unanswered,\n"
      "samples were repeated or a replay differs, and 125 runlock failed.",
      "runlock run -- python3 harness.py\n"
      "runlock run --gateway --max-cost 20 --prices prices.json -- inspect eval task.py\n"
      "runlock run --lock generator.lock.json --lock judge.lock.json --label arm=a -- ./evaluate\n"
      "runlock run --lock run-004 --each-unit -- ./run-unit.sh",
      begin_options() + service_options() +
          Options{{"--custody", "", "start the command in a read-only copy of the locked files"},
                  {"--each-unit", "", "run it once for each pack and replicate of the plan"},
                  {"--unit", "N", "run only the plan's unit of this number, from 0"},
                  {"--remaining", "", "run only the units that no valid run has finished"},
                  {"--json", "", "give the verdict as a line of JSON, on standard error"}},
      run,
      true};
}

}  // namespace runlock::cli
