#pragma once

#include <functional>
#include <string_view>

#include "runlock/internal/file.hpp"
#include "runlock/internal/json_cursor.hpp"

namespace runlock::analysis {

/// Calls `visit` with the name of each member of a ZIP file in turn, and a way to read it. Throws
/// for a file that is damaged.
void for_each_in_zip(const fs::path& path,
                     const std::function<void(std::string_view, const JsonCursor::Source&)>& visit);

}  // namespace runlock::analysis
