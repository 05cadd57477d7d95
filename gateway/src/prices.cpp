#include "prices.hpp"

#include <cmath>
#include <runlock/gateway/gateway.hpp>
#include <runlock/internal/file.hpp>
#include <runlock/internal/json_io.hpp>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/text.hpp>

namespace runlock {
namespace gateway {

// A long prompt has rates of its own, under names such as input_cost_per_token_above_200k_tokens.
std::optional<double> Price::rate(const std::string& name, double input_tokens,
                                  const std::string& tier) const {
  const std::string above = name + "_above_";
  const Json* best = &entry_[name + '_' + tier];
  if (best->is_null()) best = &entry_[name];
  double passed = 0;
  for (auto member = entry_.object().lower_bound(above);
       member != entry_.object().end() && member->first.starts_with(above); ++member) {
    char* rest = nullptr;
    const double from = 1000 * std::strtod(member->first.c_str() + above.size(), &rest);
    if (std::string_view(rest) != "k_tokens" || input_tokens <= from || from < passed) continue;
    best = &member->second;
    passed = from;
  }
  return best->is_null() ? std::nullopt : std::optional(count_in(*best));
}

double Price::highest_rate(std::string_view start) const {
  double highest = 0;
  for (const auto& [name, value] : entry_.object()) {
    if (name.starts_with(start)) highest = std::max(highest, count_in(value));
  }
  return highest;
}

double Price::cost_of(const Tokens& tokens, const std::string& tier) const {
  const auto of = [&](const char* name) { return rate(name, tokens.input, tier); };
  const double input = of("input_cost_per_token").value_or(0);
  return std::max(0.0, tokens.input - tokens.cache_read - tokens.cache_written) * input +
         tokens.cache_read * of("cache_read_input_token_cost").value_or(input) +
         tokens.cache_written * of("cache_creation_input_token_cost").value_or(input) +
         tokens.output * of("output_cost_per_token").value_or(0);
}

double Price::bound(std::optional<double> input_tokens, const OutputBound& output) const {
  const auto at_most = [](std::optional<double> tokens, const Json& limit, double rate) {
    return rate == 0 ? 0 : rate * tokens.value_or(greatest_of({&limit}).value_or(INFINITY));
  };
  const double input_rate = std::max(highest_rate("input_cost_per_token"),
                                     highest_rate("cache_creation_input_token_cost"));
  return at_most(input_tokens, entry_["max_input_tokens"], input_rate) +
         output.answers * at_most(output.tokens, entry_["max_output_tokens"],
                                  highest_rate("output_cost_per_token"));
}

Prices::Prices(const fs::path& path) {
  if (path.empty()) return;
  const std::string name = shown_path(path);
  // LiteLLM's own file names some models twice, and the later entry is the one that it uses.
  for (const auto& [model, text] : members_in_order(read_file(path, limits::payload_bytes), name)) {
    if (!text.starts_with('{') || model == "sample_spec") continue;
    Json::Object entry;
    for (const auto& [key, value] : members_in_order(text, name)) {
      if (key.find("token") != std::string::npos) entry[key] = Json::parse(value, name);
    }
    for (const char* key : {"input_cost_per_token", "output_cost_per_token"}) {
      const auto rate = entry.find(key);
      if (rate == entry.end()) continue;
      if (!(rate->second.is_integer() || rate->second.is_double()) || rate->second.number() < 0) {
        fail(ErrorCode::bad_input, "{}: {} of {} must be a number from 0 up", name, key,
             printable(model));
      }
    }
    // Without the rate of its output, only a model that writes nothing has a price.
    if (entry.contains("input_cost_per_token") &&
        (entry.contains("output_cost_per_token") || model.find("embed") != std::string::npos)) {
      by_model_.insert_or_assign(model, Price(std::move(entry)));
    }
  }
  if (!by_model_.empty()) return;
  fail(
      ErrorCode::bad_input,
      R"({} has no prices; write {{"MODEL": {{"input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6}}}})",
      name);
}

const Price* Prices::find(const std::string& upstream, const std::string& model) const {
  const Provider* known = provider_named(upstream);
  const std::string_view provider =
      known == nullptr || known->price_prefix.empty() ? upstream : known->price_prefix;
  for (const std::string& name : {fmt::format("{}/{}", provider, model), model}) {
    if (const auto found = by_model_.find(name); found != by_model_.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace gateway

void check_prices(const fs::path& path) { const gateway::Prices read(path); }

}  // namespace runlock
