#include "embedded/report.hpp"
#include "results/patch.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/ledger_internals.hpp"
#include "runlock/internal/text.hpp"
#include "runlock/workflow/upkeep.hpp"

namespace runlock {
namespace {

constexpr std::size_t newest_runs_listed = 5000;
constexpr std::size_t most_versions = 200;
constexpr std::size_t most_changes = 50;
constexpr std::size_t most_patch_bytes = 40'000;

/// Newest first, each with the text of its change.
Json history_of_versions(const Results& results, bool& has_older) {
  std::vector<VersionRecord> versions = results.versions({}, most_versions + 1);
  has_older = versions.size() > most_versions;
  Json::Array history;
  for (; !versions.empty() && history.size() < most_versions; versions.pop_back()) {
    VersionRecord& version = versions.back();
    const std::size_t changes = version.changes.size();
    version.changes.resize(std::min(changes, most_changes));
    VersionDiff diff{version.changes};
    try {
      const FrozenLock lock = results.lock_of(version.digest.value_or(""));
      if (version.previous)
        add_patch(diff, results, results.lock_of(*version.previous), &lock, most_patch_bytes);
    } catch (const Error& error) {
      diff.patch = error.what();
    }
    Json& shown = history.emplace_back(to_json(std::vector{version}).array().at(0));
    shown.object().merge(to_json(diff).object());
    shown.object()["all_changes"] = changes;
  }
  return history;
}

}  // namespace

std::string html_report(const Ledger& ledger) {
  std::string details;
  Json data = LedgerInternals::overview(ledger, newest_runs_listed, details);
  bool has_older = false;
  data.object()["versions"] = history_of_versions(Results(ledger), has_older);
  data.object()["has_older_versions"] = has_older;
  data.object()["project"] = LedgerInternals::project_name(ledger.path());
  const auto& parts = embedded::report;
  // Go's style writes < and > as escapes, so no text in the data can end its script element.
  return fmt::format(fmt::runtime(parts[0]), fmt::arg("style", parts[1]),
                     fmt::arg("script", join({parts.begin() + 2, parts.end()}, "\n")),
                     fmt::arg("data", data.dump(JsonStyle::go)), fmt::arg("details", details));
}

void write_html_report(const Ledger& ledger, const fs::path& path) {
  if (!path.extension().native().starts_with(".htm") &&
      (path_exists(path) || real_path(path).native().starts_with(ledger.path().native()))) {
    fail(ErrorCode::bad_input, "{} may be a ledger or other data; name a file that ends in .html",
         shown_path(path));
  }
  const std::string page = html_report(ledger);
  make_directories(real_path(path.parent_path()));
  StagedFile(path, page, Readers::owner).commit();
}

}  // namespace runlock
