#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runlock/internal/file.hpp"
#include "runlock/ledger/run.hpp"

// Reading results as harnesses and people write them.
namespace runlock {

struct InspectLog {
  /// "success", "error", "cancelled" or "started".
  std::string status;
  /// The same in the log of each retry of one evaluation.
  std::string task_id;
};

/// Nothing unless the file is one of Inspect's logs, as .eval or as .json. It reads only the start.
std::optional<InspectLog> inspect_log_at(const fs::path& path);

/// Whether a file that nobody has named as results looks like them, by its name or its start.
bool looks_like_results(const fs::path& path);

/// Adds the metrics and the items of some files, and of the rows that Run::score() was given, and
/// any failure that they tell of. Returns what the user should be told, such as a file's fault.
std::vector<std::string> read_results(const std::vector<fs::path>& files,
                                      std::string_view scored_rows, Observations& seen);

}  // namespace runlock
