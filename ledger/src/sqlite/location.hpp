#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <runlock/internal/file.hpp>

namespace runlock {

/// The path of a ledger, which follows its directory when that is renamed, or one above it is.
/// Apart from path(), use it only under a Database's guards, so that a fork never finds it locked.
class Location {
 public:
  explicit Location(fs::path path) : known_{std::move(path)}, present_(&known_.back()) {}

  /// Where the ledger was last seen. The reference stays good after a move.
  [[nodiscard]] const fs::path& path() const { return *present_; }
  /// Keeps the directory open, in order to follow it.
  void hold();
  void let_go();
  /// Looks for the directory, and says whether it has moved since the last look.
  bool follow();

 private:
  std::mutex mutex_;
  Descriptor directory_;
  std::list<fs::path> known_;
  std::atomic<const fs::path*> present_;
};

}  // namespace runlock
