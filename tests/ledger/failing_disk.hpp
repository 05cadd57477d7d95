#pragma once

#include <functional>

namespace runlock::test {

/// While it lives, SQLite's default VFS is the real one with each write, sync and truncation
/// counted, and one of them going wrong.
class FailingDisk {
 public:
  enum class Mishap {
    error,       ///< That one call fails.
    full,        ///< That call and all later ones fail.
    power_loss,  ///< As `full`; and when this goes, so does all that was not synced.
  };

  FailingDisk(Mishap mishap, int at);
  FailingDisk(const FailingDisk&) = delete;
  FailingDisk& operator=(const FailingDisk&) = delete;
  /// Every connection must have closed.
  ~FailingDisk();

  /// Whether the chosen call was reached.
  [[nodiscard]] static bool struck();
  /// Has `look` called before each write to a write-ahead log.
  static void on_log_write(std::function<void()> look);
};

}  // namespace runlock::test
