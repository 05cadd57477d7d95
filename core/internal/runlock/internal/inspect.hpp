#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runlock/core/apparatus.hpp"

namespace runlock {

/// A file's inode, size, mtime and ctime, folded into one word; 0 when it could not be read. Notes
/// never stand in for reading a file. They only add the `touched` finding.
using Note = std::uint64_t;

struct LockNotes {
  /// One for each entry of the lock.
  std::vector<Note> entries;
  /// Sealed directories, and files that dimensions are observed in.
  std::map<std::string, Note> others;
};

/// One for each lock of a check.
using Notes = std::vector<LockNotes>;

/// All that a check saw.
struct Inspection {
  Findings findings;
  /// Those of `findings` that rest on a variable of this process's own environment.
  Findings from_environment;
  Notes notes;
  /// For each lock: path to the digest of the raw bytes, for entries that have an extractor.
  std::vector<std::map<std::string, Digest>> raw_digests;
};

/// verify(), with notes. Given the notes of an earlier check, it reports what was touched since.
Inspection inspect(const Apparatus& apparatus, const Notes* earlier = nullptr);

/// Gating findings first, then by kind, path and dimension.
void sort_findings(Findings& findings);

/// The callbacks and the commands of `options`, as one set.
Extractors all_extractors(const CheckOptions& options);

/// Where a shell command of `options` starts.
std::filesystem::path directory_of_command(const CheckOptions& options, const std::string& command);
std::vector<std::filesystem::path> binaries_of(const CheckOptions& options);

/// Copies what the locks name into `directory`, read-only, keeping the roots' places relative to
/// each other. Returns the root of each lock's copy. Files that cannot be read are left out, for
/// the check of the copy to find.
std::vector<std::filesystem::path> copy_into_custody(const std::vector<FrozenLock>& locks,
                                                     const std::filesystem::path& directory);

}  // namespace runlock
