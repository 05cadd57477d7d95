#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <runlock/formats/project.hpp>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/lock_files.hpp>

#include "builtins.hpp"

namespace runlock {
namespace {

/// One table of the project file. A wrong value is reported, and reads as absent.
class Settings {
 public:
  Settings(const toml::node* node, std::string_view source, Problems& problems,
           const std::vector<std::string>& keys)
      : source_(source), problems_(problems) {
    if (node == nullptr) return;
    if (!node->is_table()) complain(*node, "expected a table");
    if (node->is_table()) table_ = node->as_table();
    for (const auto& [key, value] : *table_) {
      if (keys.empty() || std::ranges::count(keys, key.str()) != 0) continue;
      complain(value, fmt::format("unknown key '{}'{}", key.str(), suggestion(key.str(), keys)));
    }
  }

  [[nodiscard]] const toml::table& table() const { return *table_; }
  [[nodiscard]] Settings below(std::string_view key, const std::vector<std::string>& keys) const {
    return {table_->get(key), source_, problems_, keys};
  }

  void complain(const toml::node& node, std::string_view what) const {
    problems_.add(fmt::format("{}:{}", source_, node.source().begin.line), what);
  }

  template <typename Value>
  [[nodiscard]] std::optional<Value> get(std::string_view key, std::string_view expected) const {
    const toml::node* node = table_->get(key);
    if (node == nullptr) return std::nullopt;
    std::optional<Value> value = node->value<Value>();
    if (node->is_boolean() != std::is_same_v<Value, bool>) value.reset();
    if constexpr (std::is_floating_point_v<Value>) {
      if (value && !(std::isfinite(*value) && *value >= 0)) value.reset();
    }
    if (!value) complain(*node, fmt::format("'{}' must be {}", key, expected));
    return value;
  }

  [[nodiscard]] bool flag(std::string_view key) const {
    return get<bool>(key, "true or false").value_or(false);
  }
  [[nodiscard]] std::string text(std::string_view key) const {
    return get<std::string>(key, "text in quotes").value_or("");
  }

  /// A list of texts, or a single one.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const {
    const toml::node* node = table_->get(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {text(key)};
    std::vector<std::string> all;
    for (const toml::node& item : *node->as_array()) {
      if (!item.is_string())
        complain(item, fmt::format("each item of '{}' must be text in quotes", key));
      all.push_back(item.value_or(std::string()));
    }
    return all;
  }

 private:
  static inline const toml::table none;
  const toml::table* table_ = &none;
  std::string_view source_;
  Problems& problems_;
};

void read_run_table(const Settings& top, Project& project) {
  const Settings run =
      top.below("run", {"gateway", "prices", "max_cost", "max_calls", "ignore_fields",
                        "cache_outside_state", "outputs", "metrics", "trace", "checkpoint_every"});
  project.gateway = run.flag("gateway");
  project.prices = run.text("prices");
  project.max_cost = run.get<double>("max_cost", "a number from 0 up");
  project.max_calls = run.get<std::uint64_t>("max_calls", "a whole number from 0 up");
  project.ignore_fields = run.texts("ignore_fields");
  project.cache_outside_state = run.flag("cache_outside_state");
  project.outputs = run.texts("outputs");
  project.metrics = run.text("metrics");
  project.trace = run.flag("trace");
  project.checkpoint_every = run.text("checkpoint_every");
}

}  // namespace

Project parse_project(std::string_view text, std::string_view source) {
  refuse_utf16(text, source);
  refuse_long_dotted_keys({text, "", source});
  toml::table root;
  try {
    root = toml::parse(with_plain_line_ends(text));
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::bad_input, "{}:{}: {}", printable(source), error.source().begin.line,
         printable(error.description()));
  }
  Problems problems;
  const Settings top(&root, source, problems, {"store", "sync", "run", "upstreams"});
  Project project{.sync = top.text("sync")};
  for (const std::string& kind : top.texts("store")) {
    project.stores_files = project.stores_files || kind == "files";
    project.stores_requests = project.stores_requests || kind == "requests";
    if (kind == "files" || kind == "requests") continue;
    top.complain(*root.get("store"),
                 fmt::format("cannot store '{}'{}", kind, suggestion(kind, {"files", "requests"})));
  }
  read_run_table(top, project);
  const Settings upstreams = top.below("upstreams", {});
  for (const auto& [name, value] : upstreams.table()) {
    const Settings upstream = upstreams.below(name.str(), {"url", "id", "router"});
    if (upstream.flag("router")) project.routers.emplace(name.str());
    project.upstream_urls[std::string(name.str())] = upstream.text("url");
    project.upstream_ids[std::string(name.str())] = upstream.text("id");
  }
  problems.throw_if_any();
  return project;
}

Project load_project() {
  const std::optional<fs::path> directory = project_directory();
  if (!directory) return {};
  const fs::path path = *directory / project_file_name;
  Project project = parse_project(read_file(path, limits::mebibyte), shown_path(path));
  project.directory = *directory;
  return project;
}

}  // namespace runlock
