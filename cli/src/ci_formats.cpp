#include "ci_formats.hpp"

#include <algorithm>

#include "output.hpp"
#include "runlock/workflow/check.hpp"

namespace runlock::cli {
namespace {

std::string message_of(const Finding& finding) {
  return std::string(trim(describe(Findings{finding})));
}

std::string percent_escaped(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text) {
    out +=
        special.find(c) == std::string_view::npos ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return out;
}

std::string xml(std::string_view printable_text) {
  std::string out;
  for (const char c : printable_text) {
    const bool is_markup = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    out += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  // XML has no way to write these two characters.
  for (const auto& [character, escape] : {std::pair("\ufffe", "\\ufffe"), {"\uffff", "\\uffff"}}) {
    for (auto at = out.find(character); at != std::string::npos; at = out.find(character, at)) {
      out.replace(at, 3, escape);
    }
  }
  return out;
}

}  // namespace

std::string github_annotations(const std::vector<FrozenLock>& locks, const Findings& findings) {
  std::string out;
  for (const Finding& finding : findings) {
    const auto lock = std::ranges::find(locks, finding.instrument, &FrozenLock::instrument);
    std::string file;
    if (lock != locks.end() && !finding.path.empty()) {
      file =
          ",file=" +
          percent_escaped(printable(path_in_repository(lock->root / finding.path).native()), "%:,");
    }
    out += fmt::format("::{} title=runlock {}{}::{}\n", finding.advisory ? "warning" : "error",
                       name_of(finding.kind), file, percent_escaped(message_of(finding), "%"));
  }
  return out;
}

std::string junit_report(const std::vector<FrozenLock>& locks, const Findings& findings) {
  const auto gating = std::ranges::count(findings, false, &Finding::advisory);
  std::string out = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"runlock verify\" tests=\"{}\" failures=\"{}\">\n",
      findings.size() + (gating == 0 ? 1 : 0), gating);
  if (gating == 0) {
    out += fmt::format("  <testcase classname=\"{}\" name=\"as frozen\"/>\n", xml(names_of(locks)));
  }
  for (const Finding& finding : findings) {
    const std::string message = xml(message_of(finding));
    out += fmt::format("  <testcase classname=\"{}\" name=\"{} {}\">{}</testcase>\n",
                       xml(printable(finding.instrument)), name_of(finding.kind),
                       xml(printable(finding.dimension.empty() ? finding.path : finding.dimension)),
                       finding.advisory ? fmt::format("<system-out>{}</system-out>", message)
                                        : fmt::format(R"(<failure type="{}" message="{}"/>)",
                                                      name_of(finding.kind), message));
  }
  return out + "</testsuite>\n";
}

}  // namespace runlock::cli
