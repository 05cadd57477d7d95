#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "runlock/core/lock.hpp"

namespace runlock {

/// A commented spec for what is in `directory`.
std::string starter_spec(const std::filesystem::path& directory);

struct ImportOptions {
  /// What the imported paths are relative to. Sizes are taken from the files there.
  std::filesystem::path root;
  /// For formats that do not name them.
  std::optional<std::string> instrument;
  std::optional<std::string> version;
  /// Where a snapshot keeps its map of paths to digests.
  std::optional<std::string> pointer;
};

struct Imported {
  /// What the input was taken for.
  std::string format;
  /// With the digests that the input recorded, whatever the files hold now.
  Lock lock;
  /// A spec that freezes to that lock while the files have those digests.
  std::string spec;
};

Imported import_digests(std::string_view text, std::string_view source,
                        const ImportOptions& options);

}  // namespace runlock
