#pragma once

#include <ctime>
#include <runlock/internal/file.hpp>
#include <runlock/ledger/run.hpp>
#include <runlock/workflow/notice.hpp>

namespace runlock {

/// A file, a directory or a glob, and the directory that it is relative to.
struct FilePattern {
  fs::path directory;
  std::string text;
};

/// Notes the files that match before a run, to tell afterwards which of them it wrote.
class OutputWatch {
 public:
  OutputWatch(std::vector<FilePattern> outputs, std::optional<FilePattern> metrics);
  /// Adds the outputs and the metrics. Paths below `root` are recorded relative to it.
  void collect(const fs::path& root, Observations& seen, const Notify& notify) const;

 private:
  struct Before {
    struct stat status {};
    /// Of its first and last bytes, by which a file that was appended to is known.
    Digest ends;
  };

  [[nodiscard]] std::vector<fs::path> written(const FilePattern& pattern,
                                              const Notify& notify) const;
  [[nodiscard]] Output describe_output(const fs::path& file) const;

  std::vector<FilePattern> outputs_;
  std::optional<FilePattern> metrics_;
  std::map<fs::path, Before> before_;
  /// Their paths, by device and inode.
  std::map<std::pair<dev_t, ino_t>, fs::path> names_;
  std::time_t began_ = std::time(nullptr);
};

/// The SHA-256 of a file of any size. With `prefix`, also that of its first so many bytes.
Digest digest_of_file(const fs::path& path, std::uint64_t prefix = 0, Digest* of_prefix = nullptr);

}  // namespace runlock
