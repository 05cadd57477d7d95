#pragma once

#include "oci/layers.hpp"
#include "runlock/core/digest.hpp"

namespace runlock {

/// An image that docker or podman has, held in a container that is never started.
class EngineImage {
 public:
  EngineImage(std::string engine, const std::string& image);
  EngineImage(const EngineImage&) = delete;
  EngineImage& operator=(const EngineImage&) = delete;
  ~EngineImage();

  /// Its digest in the repository that it is named after, or else its id.
  [[nodiscard]] const Digest& digest() const { return digest_; }
  /// Its whole file system.
  [[nodiscard]] Layer flattened() const;

 private:
  std::string engine_;
  std::string container_;
  Digest digest_;
};

}  // namespace runlock
