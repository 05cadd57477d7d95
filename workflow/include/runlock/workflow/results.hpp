#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runlock/analysis/version_diff.hpp"
#include "runlock/ledger/results.hpp"
#include "runlock/workflow/check.hpp"

// From files back to their runs, and from versions back to their files.
namespace runlock {

struct WhichRequest {
  std::vector<std::filesystem::path> files;
  /// Lock files, each of which the runs must have had.
  std::vector<std::filesystem::path> locks;
  bool allow_vouched = false;
  std::filesystem::path ledger;
  /// The directory to hear of revocations from: the project's if absent, and none if empty.
  std::optional<std::filesystem::path> sync;
};

/// Every file fails while a shared directory cannot be read in full.
std::vector<Provenance> which(const WhichRequest& request, const Notify& notify);

/// Opens a ledger or a bundle. A bundle is audited first, and refused if it is damaged.
Ledger open_checked(const std::filesystem::path& path);

struct DiffRequest {
  /// Its one or two locks may also be versions that the ledger knows, where no file has that name.
  CheckRequest check;
  std::optional<std::string> instrument;
  std::filesystem::path ledger;
  bool wants_patch = false;
};

VersionDiff diff_versions(const DiffRequest& request);

struct RestoreReport {
  /// The files that the directory now has, the lock among them.
  std::vector<std::string> restored;
  /// The locked files that the ledger does not keep.
  std::vector<std::string> lacking;
};

Json to_json(const RestoreReport& report);

/// Writes out a version's lock and stored files. It follows no link below `directory`. If a file
/// there has other content, it throws and writes nothing.
RestoreReport restore_version(const Ledger& ledger, const std::string& version,
                              const std::optional<std::string>& instrument,
                              const std::filesystem::path& directory);

}  // namespace runlock
