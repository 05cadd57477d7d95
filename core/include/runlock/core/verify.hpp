#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runlock/core/extractor.hpp"
#include "runlock/core/frozen_lock.hpp"

namespace runlock {

struct Apparatus;

using Dimensions = std::map<std::string, std::string>;

/// Called on the caller's thread while files are read, with the bytes done and in all. An
/// exception from it cancels the work and reaches the caller.
using Progress = std::function<void(std::uint64_t done, std::uint64_t total)>;

struct CheckOptions {
  /// Start from builtin_extractors(). A name that is in neither map is `extractor-missing`.
  Extractors extractors;
  /// Extractor name to shell command. Unlike a callback, a command is known to every process
  /// that later joins the run.
  std::map<std::string, std::string> extractor_commands;

  /// Sources of dimensions, beside the lock's own `observe`. All that give a value must agree.
  Dimensions observed;
  std::vector<std::function<Dimensions()>> resolvers;
  /// Shell commands that print a JSON object.
  std::vector<std::string> observe_commands;
  /// Where commands start; the current directory when empty.
  std::filesystem::path command_directory;

  /// An executable whose build stamp is compared with the locks. It is read, never run.
  std::filesystem::path binary;
  /// Makes `unstamped` and `dirty-build` gate.
  bool release = false;
  /// Makes `touched` gate.
  bool strict = false;
  Progress progress;

  /// By a command's text: where it starts, if it was given elsewhere than `command_directory`.
  std::map<std::string, std::filesystem::path> directories_of_commands;
  /// Executables that are checked as `binary` is.
  std::vector<std::filesystem::path> other_binaries;
  /// The interpreter that is asked for the versions of packages; python3 when empty.
  std::string python;
};

/// Reads every locked byte and returns all findings, sorted. It writes nothing.
Findings verify(const std::vector<FrozenLock>& locks, const CheckOptions& options = {});

/// What a pass under these locks and options shows and leaves open: an array of
/// {evidence, shows, leaves_open}.
Json limits_of_pass(const std::vector<FrozenLock>& locks, const CheckOptions& options);

/// Two checks around a piece of work that has no ledger at hand, such as a worker's batch.
class Bracket {
 public:
  /// Makes the first check.
  Bracket(std::vector<FrozenLock> locks, CheckOptions options);
  explicit Bracket(Apparatus apparatus);
  [[nodiscard]] const Findings& before() const;
  /// Checks again. A file that was touched since the first check fails this one.
  [[nodiscard]] Findings after() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace runlock
