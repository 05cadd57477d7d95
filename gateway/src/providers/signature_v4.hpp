#pragma once

#include <optional>

#include "http/message.hpp"

// AWS's Signature Version 4 covers the host and the path, so a request that a client has signed for
// the gateway must be signed again. The libcurl of Debian 12 cannot do that: it does not escape a
// path twice, as Bedrock's model names need, and it cannot hash a body that it reads in pieces.
namespace runlock::gateway {

struct SignatureScope {
  std::string access_key;
  std::string date;
  std::string region;
  std::string service;
  /// The names of the headers that are signed, joined by semicolons.
  std::string headers;
};

/// Nothing for a request that has no such signature.
std::optional<SignatureScope> scope_of_signature(const Headers& headers);
/// Signs for the request's target, with the secret of the same access key. Throws if neither the
/// environment nor AWS's file of credentials has that.
void sign_again(HttpRequest& request, const SignatureScope& scope);

}  // namespace runlock::gateway
