#include "providers/provider.hpp"

#include <algorithm>

#include "runlock/internal/text.hpp"

namespace runlock::gateway {

const std::vector<Provider>& providers() {
#define RUNLOCK_MAKE_PROVIDER(NAME) NAME::provider(),
  static const std::vector<Provider> all{RUNLOCK_PROVIDERS(RUNLOCK_MAKE_PROVIDER)};
  return all;
}

const Provider* provider_named(std::string_view upstream) {
  const auto found = std::ranges::find(providers(), upstream, &Provider::name);
  return found == providers().end() ? nullptr : &*found;
}

bool is_listed(std::string_view name, std::vector<std::string_view> Provider::*list) {
  const auto matches = [&](std::string_view one) {
    return one.ends_with('*') ? name.starts_with(one.substr(0, one.size() - 1)) : name == one;
  };
  return std::ranges::any_of(providers(), [&](const Provider& provider) {
    return std::ranges::any_of(provider.*list, matches);
  });
}

const Format* format_at(std::string_view method, std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  const Format* found = nullptr;
  for (const Provider& provider : providers()) {
    for (const std::string_view part : provider.stateful_paths) {
      if (path.find(part) != std::string_view::npos) return nullptr;
    }
    for (const Format& format : provider.formats) {
      for (const std::string_view ending : format.endpoints) {
        if (found == nullptr && path.ends_with(ending) && method == format.method) found = &format;
      }
    }
  }
  return found;
}

std::string error_body(std::string_view upstream, std::string_view path, int status,
                       const std::string& message) {
  const Format* format = format_at("POST", path);
  const Provider* provider = provider_named(upstream);
  if (provider == nullptr || provider->formats.empty()) provider = provider_named("openai");
  return (format != nullptr ? *format : provider->formats.at(0)).error(status, message).dump();
}

std::string usual_model(std::string_view path, const std::string& in_body) {
  const bool has_verb = path.find(':') != std::string_view::npos;
  for (const std::string_view before : {"/models/", "/deployments/"}) {
    const auto at = path.find(before);
    if (at == std::string_view::npos) continue;
    path.remove_prefix(at + before.size());
    const std::string in_path = as_utf8(path.substr(0, path.find_first_of(":/")));
    return (has_verb && !in_path.empty()) || in_body.empty() ? in_path : in_body;
  }
  return in_body;
}

double count_in(const Json& value) {
  return value.is_integer() || value.is_double() ? std::clamp(value.number(), 0.0, 1e15) : 0;
}

std::optional<double> greatest_of(std::initializer_list<const Json*> values) {
  double most = 0;
  for (const Json* value : values) most = std::max(most, count_in(*value));
  return most > 0 ? std::optional(most) : std::nullopt;
}

const Json::Array& items_in(const Json& value) {
  static const Json::Array none;
  return value.is_array() ? value.array() : none;
}

void take_text(const Json& value, std::string& text) {
  if (value.is_string() && !value.string().empty()) text = value.string();
}

bool mentions(const Json& value, std::initializer_list<std::string_view> phrases) {
  const std::string text = value.is_string() ? lower_case(value.string()) : "";
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

bool is_reference(const Json& value) {
  return value.is_string() && !value.string().starts_with("data:");
}

}  // namespace runlock::gateway
