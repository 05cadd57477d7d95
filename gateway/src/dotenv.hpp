#pragma once

#include <map>
#include <runlock/internal/file.hpp>

namespace runlock::gateway {

/// The variables that a .env file sets. A value that refers to another is left as it is written.
std::map<std::string, std::string> dotenv_in(const fs::path& path);

}  // namespace runlock::gateway
