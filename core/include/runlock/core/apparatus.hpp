#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runlock/core/verify.hpp"

namespace runlock {

/// All that a check needs. It is passed whole from the preflight to later checks, to other
/// processes and to workers, so that each of them makes the same check.
struct Apparatus {
  std::vector<FrozenLock> locks;
  CheckOptions options;
  /// Under custody, the root of each lock's copy, which is checked in place of the worktree.
  std::vector<std::filesystem::path> copies;

  /// Makes the paths in `options` absolute, so that a check from another directory is the same.
  void fix_directories();

  /// Takes in what a later check was given. It can add sources of dimensions and binaries, and
  /// never drops one. An extractor replaces the one of the same name.
  void add(CheckOptions later);

  /// The directory that holds the roots of all the locks.
  [[nodiscard]] std::filesystem::path top() const;
  /// Follows files that were under `from` to their place under `to`. A command or a binary that has
  /// no counterpart there stays where it was given.
  void move(const std::filesystem::path& from, const std::filesystem::path& to);
  /// As move(), from the root of each lock to one new root for all of them.
  void set_root(const std::filesystem::path& root);

  /// Everything but the callbacks and the locks' documents, for unpack() in the same release.
  [[nodiscard]] std::string pack() const;
  /// `documents` are those of the locks, in order. Throws for bytes from another release.
  static Apparatus unpack(std::string_view packed, std::vector<std::string> documents);
};

}  // namespace runlock
