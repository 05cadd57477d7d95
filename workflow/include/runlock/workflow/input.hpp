#pragma once

#include <filesystem>
#include <optional>
#include <string>

// Reading what a user hands to the cache, within its limits. With no file it is standard input.
namespace runlock {

std::string read_payload(const std::optional<std::filesystem::path>& file);
std::string read_value();

}  // namespace runlock
