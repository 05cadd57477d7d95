#pragma once

#include <array>
#include <cstdio>
#include <memory>

#include "runlock/internal/file.hpp"
#include "runlock/internal/sha256.hpp"
#include "runlock/ledger/shared_directory.hpp"

// A parcel is one file of a shared directory. Its name has its size and digest, so a copy that is
// cut short or damaged is known before any of it is used. docs/ledger-format.md has the layout.
namespace runlock {

struct Record {
  enum Kind : char { replaces = 'r', purged = 'p', blob = 'b', event = 'v', entry = 'c' };
  char kind = 0;
  /// The names of parcels, one on each line; tombstones; a blob; an event; or an entry, its value
  /// and its request.
  std::array<std::string, 3> parts;
};

struct ParcelName {
  /// When it was written. Taking parcels in that order saves passes, and decides nothing.
  std::int64_t time = 0;
  std::uint64_t size = 0;
  std::string hash;

  static std::optional<ParcelName> parse(const std::string& name);
};

/// The names in a directory, sorted, without the hidden ones.
std::vector<std::string> names_in(const fs::path& directory);

/// Thrown for a file that cannot be used. The cause "gone" is for one that has just been deleted.
struct Unusable {
  SkippedFile file;
};

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Every call throws Unusable, and no Error.
class ParcelReader {
 public:
  /// Checks the name, the size and the format.
  ParcelReader(const fs::path& directory, std::string name);
  /// Reads the whole file for its digest, and goes back to the first record.
  void verify();
  bool next(Record& record);
  [[noreturn]] void refuse(const char* cause, std::string detail) const;

 private:
  std::string name_;
  ParcelName parsed_;
  Stream file_{nullptr, std::fclose};
};

/// Writes under a hidden name, which goes unless commit() is reached.
class ParcelWriter {
 public:
  explicit ParcelWriter(fs::path directory);

  void add(char kind, const std::array<std::string_view, 3>& parts);
  /// Returns its name, once it is on the disk.
  std::string commit(std::int64_t time);

 private:
  void flush();

  fs::path directory_;
  TemporaryName temporary_;
  Descriptor file_;
  std::string buffer_;
  Sha256 hash_;
  std::uint64_t size_ = 0;
};

}  // namespace runlock
