// The providers' variables: where they pointed, and pointing them at the gateway.
#include "upstreams.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <runlock/internal/file.hpp>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/text.hpp>
#include <runlock/internal/url.hpp>

#include "dotenv.hpp"
#include "providers/provider.hpp"

namespace runlock {
namespace {

using gateway::Alias;
using gateway::dotenv_in;
using gateway::Provider;
using gateway::provider_named;
using gateway::providers;
using gateway::variable_value;

std::string base_from(std::string url, const Alias& alias = {}) {
  url.erase(url.find_last_not_of('/') + 1);
  if (!alias.whole_url.empty()) return fmt::format(fmt::runtime(alias.whole_url), url);
  for (const std::string_view suffix : {alias.suffix, std::string_view("/v1/messages")}) {
    if (url.ends_with(suffix)) url.resize(url.size() - suffix.size());
  }
  return url;
}

/// The upstream's URL, by the value of one of a provider's variables. Some clients want a bare host
/// where others want the official path after it.
std::string url_by(const std::string& value, const Alias& alias, const Provider& provider) {
  const std::string url = base_from(value, alias);
  const bool is_bare = provider.usual_path == gateway::without_repeated_base &&
                       provider.official.starts_with(url + '/');
  return is_bare ? std::string(provider.official) : url;
}

/// The upstreams of the gateway around this one, as variables_for() has written them.
Upstreams outer_upstreams() {
  Upstreams all;
  const std::string text = variable_value("RUNLOCK_OUTER_UPSTREAMS");
  const Json listed = text.empty() ? Json::Object() : Json::parse(text, "RUNLOCK_OUTER_UPSTREAMS");
  for (const auto& [name, one] : listed.object())
    all[name] = {one["url"].string(), one["id"].string(), one["router"] == Json(true),
                 one["record"] == Json(true)};
  return all;
}

[[noreturn]] void fail_to_choose(const std::string& name, const std::string& conflict) {
  fail(ErrorCode::bad_input,
       "{}. A key must not go to a host that you did not choose: name one with --upstream {}=URL",
       printable(conflict), name);
}

/// Where the user's own variables point; empty if none is set.
std::string url_in_variables(const std::string& name, const Provider& provider) {
  std::string url;
  const char* first = nullptr;
  for (const Alias& alias : provider.aliases) {
    const std::string value = variable_value(alias.variable);
    if (value.empty()) continue;
    if (first != nullptr && url_by(value, alias, provider) != url) {
      fail_to_choose(name, fmt::format("{} and {} name different URLs", first, alias.variable));
    }
    url = url_by(value, alias, provider);
    first = alias.variable;
  }
  return url;
}

void refuse_other_in_dotenv(const std::string& name, const Provider& provider,
                            const std::string& url, const std::vector<fs::path>& dotenv) {
  for (const fs::path& path : dotenv) {
    std::map<std::string, std::string> values = dotenv_in(path);
    for (const Alias& alias : provider.aliases) {
      const std::string& value = values[alias.variable];
      if (value.empty() || url_by(value, alias, provider) == url) continue;
      fail_to_choose(name,
                     fmt::format("{} sets {} to {}, and the gateway would use {}", shown_path(path),
                                 alias.variable, shown_url(value), shown_url(url)));
    }
  }
}

bool is_private(const Url& url) {
  static const RE2 hosts(
      R"((?:0|10|127)(?:\.\d+){3}|(?:192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(?:\.\d+){2})"
      R"(|\[(?:::1?|f[cd].*|fe[89ab].*|::ffff:.*)\]|[^.\[]+|.*\.(?:local|localhost|localdomain|internal|lan|home\.arpa|svc))");
  return RE2::FullMatch(url.host, hosts);
}

/// The hosts at which a model's name is the provider's own, and means the same for every account.
bool is_known_provider(const Url& url) {
  return std::ranges::any_of(providers(), [&](const Provider& provider) {
    return gateway::is_host_of(provider, url.host);
  });
}

void require_usable(const std::string& name, const Upstream& upstream) {
  if (!RE2::FullMatch(name, R"([a-z][a-z0-9_-]*)")) {
    fail(ErrorCode::bad_input, "'{}' cannot name an upstream; use a-z, 0-9, - and _",
         printable(name));
  }
  if (upstream.url.empty()) {
    fail(ErrorCode::bad_input, "the upstream {0} has no URL; add --upstream {0}=URL", name);
  }
  if (upstream.url.find_first_of("?#") != std::string::npos) {
    fail(ErrorCode::bad_input, "the URL of the upstream {} must end before any ? or #", name);
  }
  const Provider* own = provider_named(name);
  if (own != nullptr && upstream.is_recorded) {
    fail(ErrorCode::bad_input,
         "{} is a provider, whose calls are cached by their own rules and cannot be recorded",
         name);
  }
  if (upstream.is_recorded || (own != nullptr && upstream.url == own->official)) return;
  if (is_known_provider(Url(upstream.url)) || !upstream.id.empty()) return;
  const bool is_local = is_private(Url(upstream.url));
  const std::string url = printable(shown_url(upstream.url));
  fail(ErrorCode::bad_input,
       "the upstream {0} is at {1}, where other weights may answer to the same name tomorrow. Say "
       "what it serves, with {2}--upstream-id '{0}=TEXT', or with `url` and `id` under "
       "[upstreams.{0}] in runlock.toml{3}",
       name, url, is_local ? "" : fmt::format("--upstream {}={} ", name, url),
       is_local ? "" : ". If its models never change, give the URL itself as that text");
}

}  // namespace

Upstreams choose_upstreams(const GatewayOptions& options) {
  Upstreams chosen = options.upstreams;
  // Inside another run, the variables point at its gateway, so its own upstreams take their place.
  if (!options.outer_gateway.empty()) {
    for (const auto& [name, outer] : outer_upstreams()) {
      Upstream& own = chosen[name];
      if (own.url.empty())
        own = {outer.url, own.id.empty() ? outer.id : own.id, own.is_router || outer.is_router,
               own.is_recorded || outer.is_recorded};
      if (own.id.empty() && own.url == outer.url) own.id = outer.id.empty() ? outer.url : outer.id;
    }
  }
  for (const auto& [name, upstream] : options.default_upstreams) chosen[name];
  for (const Provider& provider : providers()) chosen[provider.name];
  for (auto& [name, upstream] : chosen) {
    const Provider* provider = provider_named(name);
    const auto in_project = options.default_upstreams.find(name);
    const Upstream usual =
        in_project == options.default_upstreams.end() ? Upstream() : in_project->second;
    upstream.url = base_from(upstream.url);
    const bool is_url_given = !upstream.url.empty();
    if (upstream.url.empty() && provider != nullptr && provider->follows_variables) {
      upstream.url = url_in_variables(name, *provider);
      if (upstream.url.empty() && usual.url.empty()) upstream.url = provider->official;
      if (!upstream.url.empty())
        refuse_other_in_dotenv(name, *provider, upstream.url, options.dotenv);
    }
    if (upstream.url.empty()) upstream.url = base_from(usual.url);
    // An id says what one URL serves. One that came without its URL must not follow the user's
    // variables from a stand-in on this machine to a real host.
    const bool is_projects_url = base_from(usual.url) == upstream.url;
    const auto applies = [&, &url = upstream.url](const std::string& id, bool came_with_url) {
      return came_with_url || url.empty() || base_from(id) == url || is_private(Url(url));
    };
    if (!applies(upstream.id, is_url_given || is_projects_url)) upstream.id.clear();
    if (upstream.id.empty() && (usual.url.empty() || is_projects_url) &&
        applies(usual.id, is_projects_url))
      upstream.id = usual.id;
    upstream.is_router = upstream.is_router || usual.is_router;
    upstream.is_recorded = upstream.is_recorded || usual.is_recorded;
  }
  std::erase_if(chosen, [](const auto& item) {
    return item.second.url.empty() && item.second.id.empty() && !item.second.is_recorded;
  });
  for (auto& [name, upstream] : chosen) {
    require_usable(name, upstream);
    if (base_from(upstream.id) == upstream.url) upstream.id.clear();
    const Provider* provider = provider_named(name);
    if (provider != nullptr && upstream.url.ends_with(provider->stray_ending))
      upstream.url.resize(upstream.url.size() - provider->stray_ending.size());
  }
  return chosen;
}

bool is_official(const std::string& name, const Upstream& upstream) {
  const Provider* provider = provider_named(name);
  return provider != nullptr && upstream.url == provider->official && upstream.id.empty() &&
         !upstream.is_router;
}

std::string identity_of(const Upstream& upstream) {
  return Digest::of(upstream.id.empty() ? "url " + shown_url(upstream.url) : "id " + upstream.id)
      .hex();
}

std::string gateway::variable_prefix(std::string name) {
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

std::map<std::string, std::string> gateway::variables_for(const std::string& url,
                                                          const Upstreams& upstreams) {
  std::map<std::string, std::string> variables{{"RUNLOCK_GATEWAY", url}};
  Json::Object listed;
  for (const auto& [name, upstream] : upstreams) {
    const std::string base = fmt::format("{}/{}", url, name);
    variables["RUNLOCK_UPSTREAMS"] += fmt::format("{}={} ", name, identity_of(upstream));
    listed[name] = Json::Object{{"url", as_utf8(shown_url(upstream.url))},
                                {"id", as_utf8(upstream.id)},
                                {"router", upstream.is_router},
                                {"record", upstream.is_recorded}};
    const Provider* provider = provider_named(name);
    if (provider == nullptr) {
      // Inspect and LiteLLM each have a rule for the variables of any other provider.
      variables[variable_prefix(name) + "_BASE_URL"] =
          variables[variable_prefix(name) + "_API_BASE"] = base;
      continue;
    }
    for (const Alias& alias : provider->aliases)
      variables[alias.variable] =
          alias.whole_url.empty() ? base + std::string(alias.suffix) : std::string(1, '\0');
  }
  variables["RUNLOCK_OUTER_UPSTREAMS"] = Json(std::move(listed)).dump();
  // Clients send even loopback through a proxy, and the lower-case name goes first where both are
  // set.
  std::string direct = variable_value("no_proxy");
  if (direct.empty()) direct = variable_value("NO_PROXY");
  if (direct != "*") direct += (direct.empty() ? "" : ",") + Url(url).host;
  variables["no_proxy"] = variables["NO_PROXY"] = direct;
  return variables;
}

}  // namespace runlock
