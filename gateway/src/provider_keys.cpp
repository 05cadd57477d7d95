#include "provider_keys.hpp"

#include <runlock/internal/text.hpp>
#include <runlock/internal/url.hpp>

#include "dotenv.hpp"
#include "upstreams.hpp"

namespace runlock::gateway {
namespace {

constexpr std::string_view start_of_stand_in = "runlock-withholds-";

}  // namespace

ProviderKeys::ProviderKeys(const GatewayOptions& options, bool must_not_spend)
    : upstreams_(options.upstreams) {
  if (!must_not_spend && !options.max_cost && !options.max_calls) return;
  // A loader of .env files leaves alone a variable that is set, so a stand-in hides the file's key
  // too.
  std::map<std::string, std::string> in_files;
  for (const fs::path& path : options.dotenv) in_files.merge(dotenv_in(path));
  const auto withhold = [&](const std::string& variable, const std::string& upstream,
                            bool if_absent) {
    std::string real = variable_value(variable.c_str());
    if (real.empty()) real = in_files[variable];
    if (!must_not_spend &&
        (real.starts_with("encrypted:") || real.find("://") != std::string::npos)) {
      fail(ErrorCode::bad_input,
           "under a limit, runlock must hold the key in {}, which is encrypted or only refers to a "
           "vault; start runlock through the tool that resolves it",
           variable);
    }
    // A run around this one has withheld it already, and its gateway puts it back.
    if (real.starts_with(start_of_stand_in) || (real.empty() && !if_absent)) return;
    stand_ins_[variable] = must_not_spend ? "runlock-must-not-spend"
                                          : fmt::format("{}{}-key", start_of_stand_in, variable);
    if (must_not_spend) return;
    keys_[variable].real = real;
    keys_[variable].upstreams.insert(upstream);
  };
  for (const Provider& provider : providers()) {
    const bool needs_dummy = must_not_spend && upstreams_.contains(provider.name) &&
                             (provider.needs_dummy_key == nullptr || provider.needs_dummy_key());
    for (const char* variable : provider.keys) {
      withhold(variable, provider.name, needs_dummy && variable == provider.keys[0]);
      if (!keys_.contains(variable)) continue;
      for (const auto& [name, upstream] : upstreams_) {
        if (is_host_of(provider, Url(upstream.url).host)) keys_[variable].upstreams.insert(name);
      }
    }
  }
  for (const auto& [name, upstream] : upstreams_) {
    if (provider_named(name) == nullptr)
      withhold(variable_prefix(name) + "_API_KEY", name, must_not_spend);
  }
}

std::string ProviderKeys::put_back(Call& call) const {
  std::string warning;
  const auto put_into = [&](std::string& text) {
    if (text.find(start_of_stand_in) == std::string::npos) return;
    const auto upstream = upstreams_.find(call.upstream);
    // A run inside this one may have given the upstream's name to another URL.
    const bool is_ours = upstream != upstreams_.end() && upstream->second.url == call.url;
    for (const auto& [variable, key] : keys_) {
      const std::string& stand_in = stand_ins_.at(variable);
      const auto at = text.find(stand_in);
      if (at == std::string::npos) continue;
      if (is_ours && key.upstreams.contains(call.upstream)) {
        text.replace(at, stand_in.size(), key.real);
      } else {
        warning = fmt::format(
            "under a limit, {} is sent only to its own provider, so {} got a stand-in for it",
            variable, shown_url(call.url));
      }
    }
  };
  if (keys_.empty()) return "";
  for (auto& [name, value] : call.request.headers) put_into(value);
  put_into(call.request.target);
  return warning;
}

}  // namespace runlock::gateway
