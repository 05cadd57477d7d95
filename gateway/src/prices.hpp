#pragma once

#include <filesystem>
#include <map>

#include "providers/provider.hpp"

namespace runlock::gateway {

/// One model's entry in a price file.
class Price {
 public:
  explicit Price(Json entry) : entry_(std::move(entry)) {}

  [[nodiscard]] double cost_of(const Tokens& tokens, const std::string& tier) const;
  /// What a call can cost at the highest of the model's rates; infinite if nothing bounds it.
  /// `input_tokens` is absent when the request does not hold all of its input.
  [[nodiscard]] double bound(std::optional<double> input_tokens, const OutputBound& output) const;

 private:
  [[nodiscard]] std::optional<double> rate(const std::string& name, double input_tokens,
                                           const std::string& tier) const;
  [[nodiscard]] double highest_rate(std::string_view start) const;

  Json entry_;
};

/// A file in the format of LiteLLM's model_prices_and_context_window.json.
class Prices {
 public:
  /// With an empty path, no model has a price.
  explicit Prices(const std::filesystem::path& path);
  /// Null if the file has no price by the token for it, under its own name or its provider's.
  [[nodiscard]] const Price* find(const std::string& upstream, const std::string& model) const;

 private:
  std::map<std::string, Price> by_model_;
};

}  // namespace runlock::gateway
