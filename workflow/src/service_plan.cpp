// A flag goes before a variable, which goes before the project file.
#include <charconv>
#include <cmath>
#include <runlock/internal/text.hpp>

#include "managed_run.hpp"

namespace runlock {
namespace {

std::optional<std::chrono::milliseconds> parse_interval(std::string_view text) {
  if (text == "never") return std::nullopt;
  static const std::map<std::string_view, double> units{{"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}};
  double count = -1;
  const auto unit = units.find(trim({std::from_chars(text.begin(), text.end(), count).ptr, text.end()}));
  if (unit == units.end() || !(count > 0 && count < 1e9)) {
    fail(ErrorCode::bad_input, "'{}' is not a time between checkpoints; write 30s, 5m, 1h or never", printable(text));
  }
  return std::chrono::milliseconds(std::lround(count * unit->second));
}

void refuse_gateway_options(const RunRequest& request) {
  const GatewayOptions& given = request.services.gateway_options;
  if (given.upstreams.empty() && given.prices.empty() && !given.max_cost && !given.max_calls &&
      given.ignored_fields.empty() && !given.caches_outside_state && request.options.resume.empty()) {
    return;
  }
  fail(ErrorCode::bad_input, "upstreams, prices, budgets and resuming are the gateway's; add --gateway");
}

GatewayOptions gateway_options_for(const RunServices& services, const Project& project, const fs::path& root) {
  GatewayOptions options = services.gateway_options;
  const auto takes = [&](const char* name) { return !services.without.contains(name); };
  if (options.prices.empty() && !project.prices.empty() && takes("prices")) options.prices = project.directory / project.prices;
  if (!options.max_cost && takes("max_cost")) options.max_cost = project.max_cost;
  if (!options.max_calls && takes("max_calls")) options.max_calls = project.max_calls;
  if (takes("ignore_fields")) options.ignored_fields.insert(project.ignore_fields.begin(), project.ignore_fields.end());
  if (takes("cache_outside_state") && project.cache_outside_state) options.caches_outside_state = true;
  for (const auto& [name, url] : project.upstream_urls) options.default_upstreams[name] = {url, project.upstream_ids.at(name)};
  if (options.max_cost && !(*options.max_cost >= 0)) fail(ErrorCode::bad_input, "--max-cost must be a number from 0 up");
  if (options.max_cost && options.prices.empty()) {
    fail(ErrorCode::bad_input, "--max-cost needs to know what calls cost; name a price file with --prices");
  }
  check_prices(options.prices);
  options.upstreams = choose_upstreams(options, {".env", root / ".env", project.directory / ".env"});
  return options;
}

}  // namespace

ServicePlan::ServicePlan(const RunRequest& request, const Project& project, const fs::path& root) {
  const RunServices& services = request.services;
  // What the project asks of every run is done once, by the outermost.
  const auto takes = [&](const char* name) { return !request.outer && !services.without.contains(name); };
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
  if (!project.sync.empty() && takes("sync")) sync = project.directory / project.sync;
  if (!services.sync.empty()) sync = here / services.sync;
  trace = services.trace.value_or(project.trace && takes("trace"));
  const std::string& every = services.checkpoint_every.empty() ? project.checkpoint_every : services.checkpoint_every;
  checkpoint_every = parse_interval(!every.empty() ? every : gateway || !sync.empty() ? "60s" : "never");
}

}  // namespace runlock
