#pragma once

#include "command.hpp"

namespace runlock::cli {

extern const std::string_view about;
extern const std::string_view exit_statuses;

/// One line, such as "runlock show [OPTIONS] [RUN]".
std::string usage(const Command& command);
/// Such as "-o, --output DIR".
std::string label_of(const Option& option);
std::string help_of(const Command& command);
/// The commands of a group such as "cache", or all of them.
std::string overview_of(const std::vector<Command>& commands, const std::string& group);

}  // namespace runlock::cli
