// A flag goes before a variable, which goes before the project file.
#include <charconv>
#include <cmath>
#include <runlock/internal/text.hpp>

#include "managed_run.hpp"
#include "runlock/internal/file_digest.hpp"
#include "runlock/internal/ledger_internals.hpp"
#include "runlock/workflow/results.hpp"

namespace runlock {
namespace {

std::optional<std::chrono::milliseconds> parse_interval(std::string_view text) {
  if (text == "never") return std::nullopt;
  static const std::map<std::string_view, double> units{
      {"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}};
  double count = -1;
  const auto unit =
      units.find(trim({std::from_chars(text.begin(), text.end(), count).ptr, text.end()}));
  if (unit == units.end() || !(count > 0 && count < 1e9)) {
    fail(ErrorCode::bad_input, "'{}' is not a time between checkpoints; write 30s, 5m, 1h or never",
         printable(text));
  }
  return std::chrono::milliseconds(std::lround(count * unit->second));
}

void warn_of_later_news(const fs::path& ledger, const std::string& run, const Notify& notify) {
  try {
    const RunReport known = Reports(Ledger::open(ledger)).show(run);
    if (known.attribution != Attribution::invalid) return;
    notify.warn("the ledger here has the bundle's run as invalid: " + printable(known.reason));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
  }
}

void refuse_gateway_options(const RunRequest& request) {
  const GatewayOptions& given = request.services.gateway_options;
  if (given.upstreams.empty() && given.prices.empty() && !given.max_cost && !given.max_calls &&
      given.ignored_fields.empty() && !given.caches_outside_state &&
      request.options.resume.empty()) {
    return;
  }
  fail(ErrorCode::bad_input,
       "upstreams, prices, budgets and resuming are the gateway's; add --gateway");
}

GatewayOptions gateway_options_for(const RunServices& services, const Project& project,
                                   const fs::path& root) {
  GatewayOptions options = services.gateway_options;
  const auto takes = [&](const char* name) { return !services.without.contains(name); };
  if (options.prices.empty() && !project.prices.empty() && takes("prices"))
    options.prices = project.directory / project.prices;
  if (!options.max_cost && takes("max_cost")) options.max_cost = project.max_cost;
  if (!options.max_calls && takes("max_calls")) options.max_calls = project.max_calls;
  if (takes("ignore_fields"))
    options.ignored_fields.insert(project.ignore_fields.begin(), project.ignore_fields.end());
  if (takes("cache_outside_state") && project.cache_outside_state)
    options.caches_outside_state = true;
  for (const auto& [name, url] : project.upstream_urls)
    options.default_upstreams[name] = {url, project.upstream_ids.at(name),
                                       project.routers.contains(name)};
  if (options.max_cost && !(*options.max_cost >= 0))
    fail(ErrorCode::bad_input, "--max-cost must be a number from 0 up");
  if (options.max_cost && options.prices.empty()) {
    fail(ErrorCode::bad_input,
         "--max-cost needs to know what calls cost; name a price file with --prices");
  }
  check_prices(options.prices);
  check_ignored_fields(options.ignored_fields);
  options.upstreams =
      choose_upstreams(options, {".env", root / ".env", project.directory / ".env"});
  return options;
}

}  // namespace

RunRequest with_replay_resolved(RunRequest request, const fs::path& root, const Notify& notify) {
  std::string& replay = request.options.replay;
  if (replay.empty()) return request;
  if (replay != "last" && (path_exists(replay) || lower_case(replay).find_first_not_of(
                                                      "0123456789abcdef") != std::string::npos)) {
    const std::string name =
        fmt::format("replay-{}.db", digest_of_file(replay).hex().substr(0, 12));
    const Ledger bundle = open_checked(replay);
    const std::optional<BundleRecord> bundled = Results(bundle).bundled();
    if (!bundled)
      fail(ErrorCode::bad_input,
           "{} is a ledger and not a bundle; name it with --ledger, and the run with --replay",
           shown_path(replay));
    warn_of_later_news(request.ledger, bundled->run, notify);
    request.ledger = real_path(request.ledger).parent_path() / name;
    if (!path_exists(request.ledger)) LedgerInternals::unpack_bundle(bundle, request.ledger);
    notify.news("the replay is recorded in a copy of the bundle, " + shown_path(request.ledger));
    replay = bundled->run;
    request.services.sync.clear();
    request.services.without.insert("sync");
  }
  RunServices& services = request.services;
  const Project project = load_project();
  const bool takes_projects = !project.sync.empty() && !services.without.contains("sync");
  Sharing(request.ledger, services.sync.empty() && takes_projects ? project.directory / project.sync
                                                                  : services.sync)
      .sync({});
  const Ledger ledger = Ledger::open(request.ledger);
  const RunReport original = Reports(ledger).show(LedgerInternals::own_run(ledger, replay));
  replay = original.id;
  // Without a gateway, the calls would go straight to the provider.
  if (original.gateway && !services.gateway && !services.without.contains("gateway"))
    services.gateway = true;
  // Without the metrics, nothing would show whether the results came out the same.
  if (original.metrics_file && services.metrics.empty())
    services.metrics = root / *original.metrics_file;
  return request;
}

ServicePlan::ServicePlan(const RunRequest& request, const Project& project, const fs::path& root) {
  const RunServices& services = request.services;
  // What the project asks of every run is done once, by the outermost.
  const auto takes = [&](const char* name) {
    return !request.outer && !services.without.contains(name);
  };
  if (services.gateway.value_or(project.gateway && takes("gateway"))) {
    gateway = gateway_options_for(services, project, root);
  } else {
    refuse_gateway_options(request);
  }
  const fs::path here = real_path(".");
  for (const std::string& text : services.outputs) outputs.push_back({here, text});
  for (const std::string& text : project.outputs) {
    if (services.outputs.empty() && takes("outputs")) outputs.push_back({project.directory, text});
  }
  if (!project.metrics.empty() && takes("metrics")) metrics = {project.directory, project.metrics};
  if (!services.metrics.empty()) metrics = {here, services.metrics};
  if (fs::path(services.metrics).is_absolute() && is_within(services.metrics, root))
    metrics = {root, fs::path(services.metrics).lexically_relative(root)};
  if (!project.sync.empty() && takes("sync")) sync = project.directory / project.sync;
  if (!services.sync.empty()) sync = here / services.sync;
  trace = services.trace.value_or(project.trace && takes("trace"));
  wants_watching = !services.trace && !services.without.contains("trace") &&
                   !request.options.command.empty() && (gateway || metrics || !outputs.empty());
  const std::string& every =
      services.checkpoint_every.empty() ? project.checkpoint_every : services.checkpoint_every;
  checkpoint_every = parse_interval(every.empty() ? "60s" : every);
}

}  // namespace runlock
