#pragma once

#include <optional>
#include <string>

#include "runlock/core/lock.hpp"

namespace runlock {

/// The role that a file's name suggests, if any.
std::optional<Role> role_from_name(std::string_view path);

/// Text as a YAML scalar, in quotes unless it is safe without.
std::string yaml_scalar(std::string_view text);

/// One line of a spec's `files`; `more` holds further members, each after a comma.
std::string file_rule_line(Role role, std::string_view path, std::string_view more = {});

}  // namespace runlock
