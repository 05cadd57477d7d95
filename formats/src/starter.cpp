#include <algorithm>
#include <runlock/internal/lock_files.hpp>
#include <set>

#include "runlock/internal/adoption.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/text.hpp"
#include "spec_writing.hpp"

namespace runlock {
namespace {

/// What runs write, and what tools keep: locking these would refuse the second run.
bool is_output_or_tooling(const std::string& name) {
  static const std::set<std::string> names{
      "__pycache__", "anchors",      "build", "dist",   "env",     "logs",
      "mlruns",      "node_modules", "out",   "output", "outputs", "results",
      "runs",        "target",       "tmp",   "venv",   "wandb",   "instrument"};
  return name.starts_with('.') || name.ends_with(".lock.json") || name.ends_with(".sha256") ||
         names.contains(lower_case(fs::path(name).stem().native())) || !is_utf8(name);
}

/// The role of a directory: the one its name suggests, else the commonest among its first files.
std::optional<Role> role_of_directory(const fs::path& directory) {
  std::map<Role, int> votes;
  int files = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator item(directory, error), end;
       !error && item != end && files < 500; item.increment(error)) {
    if (!item->is_regular_file(error)) continue;
    ++files;
    if (const auto role = role_from_name(item->path().filename().native())) ++votes[*role];
  }
  if (files == 0) return std::nullopt;
  if (const auto named = role_from_name(directory.filename().native() + '/')) return named;
  if (votes.empty()) return std::nullopt;
  return std::ranges::max_element(votes, {}, &std::map<Role, int>::value_type::second)->first;
}

/// The patterns that leave out a directory's outputs, its litter, and what editors will put there.
std::string patterns_for(const fs::path& directory, bool sealed) {
  static const std::set<std::string> unwanted{".env",         ".venv",   "logs",    "mlruns",
                                              "node_modules", "outputs", "results", "wandb"};
  std::set<std::string> found{".DS_Store", "*.swp", "*~"};
  int names = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator item(directory, error), end;
       !error && item != end && names < 5000; item.increment(error), ++names) {
    const std::string name = item->path().filename();
    const std::string_view litter = litter_pattern_for(name);
    if (litter.empty() && (sealed || !unwanted.contains(name))) continue;
    found.emplace(litter.empty() ? name : litter);
    item.disable_recursion_pending();
  }
  std::vector<std::string> written;
  written.reserve(found.size());
  for (const std::string& pattern : found) {
    written.push_back(pattern.find('*') == std::string::npos ? pattern : yaml_scalar(pattern));
  }
  return join(written, ", ");
}

std::string members_for(const fs::path& path, bool sealed) {
  if (!names_directory(path)) return "";
  return fmt::format(", {}: [{}]", sealed ? "sealed: true, ignore" : "exclude",
                     patterns_for(path, sealed));
}

std::string spec_with_rules(const fs::path& directory, const std::string& rules) {
  const std::string name = as_utf8(real_path(directory).filename().native());
  return fmt::format(
      R"(# The apparatus of an experiment. Review it, run `runlock freeze`, and commit all three files.
instrument: {}
version: v1                           # `runlock freeze --bump` sets a new one
# provisional: rubric under review    # any text here blocks every run

# A path is a file, a directory or a glob. Roles: harness-source, prompt-asset, dataset,
# dependency-pin, configuration. `sealed: true` also refuses files that are added later.
# `extractor: "yaml:/judge"` locks the meaning of a part of a file instead of its bytes.
files:
{}
# What is not in a file, and how a check finds its value.
# dimensions:
#   judge_model: judge-2026-01
# observe:
#   judge_model: {{env: JUDGE_MODEL}}

# Lets a new version be served what an earlier one paid for through the gateway.
# reuse:
#   gateway: []
)",
      yaml_scalar(name.empty() ? "experiment" : name), rules);
}

}  // namespace

std::string starter_spec(const fs::path& directory) {
  std::set<fs::path> found;
  std::error_code error;
  for (const auto& item : fs::directory_iterator(directory, error)) found.insert(item.path());

  std::string rules;
  std::string unsure;
  for (const fs::path& path : found) {
    const std::string name = path.filename();
    if (is_output_or_tooling(name)) continue;
    const bool is_directory = names_directory(path);
    const auto role = is_directory ? role_of_directory(path) : role_from_name(name);
    const bool sealed = is_directory && (role == Role::dataset || role == Role::prompt_asset);
    const std::string line =
        file_rule_line(role.value_or(Role::configuration), name, members_for(path, sealed));
    if (role && !fs::is_symlink(path, error)) {
      rules += line;
    } else {
      unsure += "  #" + line.substr(1);
    }
  }
  if (rules.empty()) rules = "  # - {role: harness-source, path: \"harness/**/*.py\"}\n";
  if (!unsure.empty()) rules += "  # Also here; add those that can change a result:\n" + unsure;

  return spec_with_rules(directory, rules);
}

std::string spec_for_files(const fs::path& directory, const std::vector<std::string>& files) {
  std::string rules;
  for (const std::string& file : files) {
    rules += file_rule_line(role_from_name(file).value_or(Role::configuration), file);
  }
  return spec_with_rules(directory, rules);
}

}  // namespace runlock
