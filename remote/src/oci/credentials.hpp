#pragma once

#include <string>

namespace runlock {

/// What `docker login` left for a registry. Both are empty when it left nothing.
struct Credentials {
  /// USER:PASSWORD in base64.
  std::string basic;
  /// An OAuth refresh token.
  std::string identity_token;
};

/// From config.json in $DOCKER_CONFIG or ~/.docker, or from the helper that it names.
Credentials credentials_for(const std::string& registry);

}  // namespace runlock
