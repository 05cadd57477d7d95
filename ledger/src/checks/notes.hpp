#pragma once

#include <optional>

#include "runlock/internal/file.hpp"
#include "runlock/internal/inspect.hpp"

namespace runlock {

/// The file LEDGER-runs/ID.notes: what a later check in another process needs in order to repeat
/// the preflight, and to tell which files were touched since.
struct RunNotes {
  /// From Apparatus::pack().
  std::string apparatus;
  Notes notes;
  /// Where the ledger was at the preflight.
  fs::path ledger;
};

void save_notes(const fs::path& ledger, const std::string& run, const RunNotes& notes);
/// Nothing when the file is absent, torn, copied from elsewhere, or from another release.
std::optional<RunNotes> load_notes(const fs::path& ledger, const std::string& run);

}  // namespace runlock
