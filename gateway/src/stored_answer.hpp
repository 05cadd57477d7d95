#pragma once

#include <runlock/ledger/cache.hpp>

#include "providers/provider.hpp"

namespace runlock::gateway {

/// The value of a cache entry of the gateway: one line of JSON, and then the body as it came.
struct StoredAnswer {
  std::string content_type;
  bool rests_on_outside = false;
  /// As the answer names it.
  std::string model;
  std::optional<Tokens> tokens;
  std::string_view body;
  /// Other than 200 for an error that the provider laid on the request itself.
  int status = 200;

  /// Any of `credentials` that the provider has repeated is masked.
  [[nodiscard]] std::string bytes(const std::vector<std::string>& credentials) const;
  /// Its body is a view of `bytes`. Throws for a value that the gateway did not write.
  static StoredAnswer from(std::string_view bytes);
};

}  // namespace runlock::gateway
