#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runlock/internal/file.hpp"

// What a results file says of how its evaluation ended. A harness may exit 0 all the same.

namespace runlock {

struct InspectLog {
  /// "success", "error", "cancelled" or "started".
  std::string status;
  /// The same in the log of each retry of one evaluation.
  std::string task_id;
};

/// Nothing unless the file is one of Inspect's logs, as .eval or as .json.
std::optional<InspectLog> inspect_log_at(const fs::path& path);

/// The `status` at the top of a JSON file of metrics, if it is a word for failure.
std::optional<std::string> failure_in_metrics(std::string_view text, std::string_view source);

}  // namespace runlock
