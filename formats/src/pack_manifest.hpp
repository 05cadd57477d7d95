#pragma once

#include <map>

#include "form.hpp"
#include "runlock/core/plan.hpp"

namespace runlock {

/// /app/manifest.yaml in a pack's image.
struct PackManifest {
  /// Name to whether it is required.
  std::map<std::string, bool> systems;
  std::map<std::string, bool> parameters;
  PackDeclarations declared;
};

PackManifest read_pack_manifest(std::string_view text, const Reporter& reporter);

}  // namespace runlock
