#pragma once

#include <optional>
#include <string>

#include "runlock/core/digest.hpp"

namespace runlock {

/// An image's name, read by Docker's rules.
struct ImageName {
  /// As it was typed, without tag or digest. Locks use this.
  std::string name;
  /// HOST or HOST:PORT; docker.io when the name has none.
  std::string registry;
  std::string repository;
  std::string tag;
  /// When there is one, the tag is only a remark.
  std::optional<Digest> digest;
};

ImageName parse_image_name(const std::string& text);

}  // namespace runlock
