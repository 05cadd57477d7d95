#pragma once

#include <cereal/archives/portable_binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <concepts>
#include <filesystem>
#include <optional>
#include <sstream>

#include "runlock/core/digest.hpp"

namespace cereal {

// A concept, or a string would convert to a path and have two ways to be saved.
template <typename Archive, std::same_as<std::filesystem::path> Path>
std::string save_minimal(const Archive& /*archive*/, const Path& path) {
  return path.native();
}

template <typename Archive, std::same_as<std::filesystem::path> Path>
void load_minimal(const Archive& /*archive*/, Path& path, const std::string& text) {
  path = text;
}

}  // namespace cereal

// Values as bytes, for another process of the same release. JSON would not do, since paths and
// commands need not be UTF-8.
namespace runlock {

/// `layout` names the types of the values, and must change whenever they do.
template <typename... Values>
std::string pack_values(std::string_view layout, const Values&... values) {
  std::ostringstream out;
  cereal::PortableBinaryOutputArchive{out}(values...);
  const std::string body = std::string(layout) + std::move(out).str();
  return std::string(Digest::of(body).bytes()) + body;
}

/// False, with the values untouched, for bytes that are cut short or have another layout.
template <typename... Values>
bool unpack_values(std::string_view packed, std::string_view layout, Values&... values) {
  const std::string_view body = packed.substr(std::min(packed.size(), Digest::size));
  if (!packed.starts_with(Digest::of(body).bytes()) || !body.starts_with(layout)) return false;
  std::istringstream in(std::string(body.substr(layout.size())));
  cereal::PortableBinaryInputArchive{in}(values...);
  return true;
}

}  // namespace runlock
