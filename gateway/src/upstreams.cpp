// The providers' variables: where they pointed, and pointing them at the gateway.
#include "upstreams.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <runlock/internal/file.hpp>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/text.hpp>
#include <runlock/internal/url.hpp>

#include "providers/provider.hpp"

namespace runlock {
namespace {

using gateway::Alias;
using gateway::Provider;
using gateway::provider_named;
using gateway::providers;

std::string variable_value(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : std::string(trim(value));
}

std::string base_from(std::string url, const Alias& alias = {}) {
  url.erase(url.find_last_not_of('/') + 1);
  if (alias.is_host) return fmt::format("https://{}{}", url, alias.suffix);
  for (const std::string_view suffix : {alias.suffix, std::string_view("/v1/messages")}) {
    if (url.ends_with(suffix)) url.resize(url.size() - suffix.size());
  }
  return url;
}

/// The variables that a .env file sets. A value that refers to another is left as it is written.
std::map<std::string, std::string> dotenv_in(const fs::path& path) {
  static const RE2 assignment(
      R"re(\s*(?:export\s+)?(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s#]*)).*)re", RE2::Latin1);
  std::map<std::string, std::string> values;
  if (names_directory(path)) return values;  // A virtual environment is often called .env too.
  const std::string bytes = read_file_if_present(path, limits::mebibyte).value_or("");
  refuse_utf16(bytes, shown_path(path));
  const std::string text = with_plain_line_ends(bytes);
  for (const std::string_view line : split(text, '\n')) {
    std::array<std::string, 4> parts;
    auto& [name, a, b, c] = parts;
    if (RE2::FullMatch(line, assignment, &name, &a, &b, &c)) values[name] = a.append(b).append(c);
  }
  return values;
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
    if (first != nullptr && base_from(value, alias) != url) {
      fail_to_choose(name, fmt::format("{} and {} name different URLs", first, alias.variable));
    }
    url = base_from(value, alias);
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
      if (value.empty() || base_from(value, alias) == url) continue;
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
  static const RE2 hosts(
      R"(openrouter\.ai)"
      R"(|api\.(?:groq\.com|together\.(?:ai|xyz)|fireworks\.ai|mistral\.ai|deepseek\.com|x\.ai|cohere\.(?:ai|com)))");
  return RE2::FullMatch(url.host, hosts) ||
         std::ranges::any_of(providers(), [&](const Provider& provider) {
           return !provider.hosts.empty() && RE2::FullMatch(url.host, RE2(provider.hosts));
         });
}

void require_usable(const std::string& name, const Upstream& upstream) {
  if (!RE2::FullMatch(name, R"([a-z][a-z0-9_-]*)")) {
    fail(ErrorCode::bad_input, "'{}' cannot name an upstream; use a-z, 0-9, - and _",
         printable(name));
  }
  if (upstream.url.empty()) {
    fail(ErrorCode::bad_input, "the upstream {0} has an id and no URL; add --upstream {0}=URL",
         name);
  }
  if (upstream.url.find_first_of("?#") != std::string::npos) {
    fail(ErrorCode::bad_input, "the URL of the upstream {} must end before any ? or #", name);
  }
  if (is_known_provider(Url(upstream.url)) || !upstream.id.empty()) return;
  const bool is_local = is_private(Url(upstream.url));
  const std::string url = printable(shown_url(upstream.url));
  fail(ErrorCode::bad_input,
       "the upstream {0} is at {1}, where other weights may answer to the same name tomorrow. Say "
       "what it serves, with {2}--upstream-id '{0}=TEXT'{3}",
       name, url, is_local ? "" : fmt::format("--upstream {}={} ", name, url),
       is_local ? "" : ". If its models never change, give the URL itself as that text");
}

}  // namespace

Upstreams choose_upstreams(const GatewayOptions& options, const std::vector<fs::path>& dotenv) {
  Upstreams chosen = options.upstreams;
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
      if (!upstream.url.empty()) refuse_other_in_dotenv(name, *provider, upstream.url, dotenv);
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
  }
  std::erase_if(chosen,
                [](const auto& item) { return item.second.url.empty() && item.second.id.empty(); });
  for (auto& [name, upstream] : chosen) {
    require_usable(name, upstream);
    if (base_from(upstream.id) == upstream.url) upstream.id.clear();
  }
  return chosen;
}

std::string identity_of(const Upstream& upstream) {
  return Digest::of(upstream.id.empty() ? "url " + shown_url(upstream.url) : "id " + upstream.id)
      .hex();
}

std::map<std::string, std::string> gateway::variables_for(const std::string& url,
                                                          const Upstreams& upstreams,
                                                          bool must_not_spend) {
  std::map<std::string, std::string> variables{{"RUNLOCK_GATEWAY", url}};
  const std::string dummy = "runlock-must-not-spend";
  for (const auto& [name, upstream] : upstreams) {
    const std::string base = fmt::format("{}/{}", url, name);
    variables["RUNLOCK_UPSTREAMS"] += fmt::format("{}={} ", name, identity_of(upstream));
    const Provider* provider = provider_named(name);
    if (provider != nullptr) {
      for (const Alias& alias : provider->aliases) {
        if (alias.is_host && variable_value(alias.variable).empty()) continue;
        variables[alias.variable] = alias.is_host ? "" : base + std::string(alias.suffix);
      }
      if (must_not_spend) variables[provider->keys[0]] = dummy;
      continue;
    }
    // Inspect and LiteLLM each have a rule for the variables of any other provider.
    std::string prefix = name;
    for (char& c : prefix) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
    variables[prefix + "_BASE_URL"] = variables[prefix + "_API_BASE"] = base;
    if (must_not_spend) variables[prefix + "_API_KEY"] = dummy;
  }
  for (const Provider& provider : providers()) {
    for (const char* key : provider.keys) {
      if (must_not_spend && !variable_value(key).empty()) variables[key] = dummy;
    }
  }
  // Clients send even loopback through a proxy, and the lower-case name goes first where both are
  // set.
  std::string direct = variable_value("no_proxy");
  if (direct.empty()) direct = variable_value("NO_PROXY");
  if (direct != "*") direct += (direct.empty() ? "" : ",") + Url(url).host;
  variables["no_proxy"] = variables["NO_PROXY"] = direct;
  return variables;
}

}  // namespace runlock
