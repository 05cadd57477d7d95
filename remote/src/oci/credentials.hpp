#pragma once

#include <string>

#include "oci/image_name.hpp"

namespace runlock {

/// What `docker login` left for a registry. Both are empty when it left nothing.
struct Credentials {
  /// USER:PASSWORD in base64.
  std::string basic;
  /// An OAuth refresh token.
  std::string identity_token;
};

/// From $DOCKER_AUTH_CONFIG, else Docker's config.json, else podman's auth.json, or from the helper
/// that one of those names.
Credentials credentials_for(const ImageName& image);

}  // namespace runlock
