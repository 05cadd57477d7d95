#pragma once

#include "oci/layers.hpp"
#include "runlock/core/digest.hpp"

namespace runlock {

/// An image that docker or podman has, held in a container that is never started.
class EngineImage {
 public:
  /// Refuses an image of another platform, unless `platform` is empty.
  EngineImage(std::string engine, const std::string& image, const std::string& platform);
  EngineImage(const EngineImage&) = delete;
  EngineImage& operator=(const EngineImage&) = delete;
  ~EngineImage();

  /// Its digest in the repository that it is named after, or else its id.
  [[nodiscard]] const Digest& digest() const { return digest_; }
  [[nodiscard]] bool is_pinned_by_id() const { return is_pinned_by_id_; }
  /// Its whole file system.
  [[nodiscard]] Layer flattened() const;

 private:
  std::string engine_;
  std::string container_;
  Digest digest_;
  bool is_pinned_by_id_ = false;
};

}  // namespace runlock
