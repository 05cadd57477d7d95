#pragma once

#include <map>
#include <mutex>
#include <set>

#include "commands/outputs.hpp"
#include "runlock/internal/run_traffic.hpp"

namespace runlock {

/// Follows the files that one run reads and writes, to tell which results are its own, and which
/// other runs' results it rests on. The calls that note something may come from any thread.
class FileWatch {
 public:
  /// `sees_all` says that every write of the run's own processes will be noted.
  FileWatch(const Run& run, std::vector<FilePattern> outputs, std::optional<FilePattern> metrics,
            bool sees_all);

  /// Call it before the file is opened, since the run may go on to replace it.
  void note_read(const fs::path& file) noexcept;
  /// It may also be a directory that was renamed into place.
  void note_write(const fs::path& file) noexcept;

  /// `chose_samples` is as for RunTraffic::judge().
  void collect(bool chose_samples, Observations& seen, const Notify& notify);

 private:
  struct Read {
    Input input;
    struct stat status {};
  };

  [[nodiscard]] bool has_written(const fs::path& file) const;
  [[nodiscard]] OutputWatch::OtherWriters other_claim(
      const fs::path& file, const std::vector<Neighbour>& neighbours) const;
  [[nodiscard]] std::set<fs::path> own_logs() const;

  Run run_;
  RunTraffic traffic_;
  fs::path top_;
  OutputWatch outputs_;
  bool sees_all_;
  std::mutex mutex_;
  std::map<fs::path, Read> reads_;
  std::set<fs::path> written_;
};

}  // namespace runlock
