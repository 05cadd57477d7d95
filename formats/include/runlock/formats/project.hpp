#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace runlock {

/// What runlock.toml says. Its paths are relative to `directory`.
struct Project {
  /// Empty when there is no such file.
  std::filesystem::path directory;
  bool stores_files = false;
  bool stores_requests = false;
  std::string sync;

  bool gateway = false;
  std::string prices;
  std::optional<double> max_cost;
  std::optional<std::uint64_t> max_calls;
  std::vector<std::string> ignore_fields;
  bool cache_outside_state = false;
  std::vector<std::string> outputs;
  std::string metrics;
  bool trace = false;
  std::string checkpoint_every;

  std::map<std::string, std::string> upstream_urls;
  std::map<std::string, std::string> upstream_ids;
  std::set<std::string> routers;
};

/// One Error reports all its problems, each with its line.
Project parse_project(std::string_view text, std::string_view source = "runlock.toml");
/// The project file at or above the current directory.
Project load_project();

/// The numbers in a JSON file by dotted name, as Python writes them. NaN and infinity are left out.
/// Past `most`, the deepest are.
std::map<std::string, double> parse_metrics(std::string_view text, std::string_view source,
                                            std::size_t most);

}  // namespace runlock
