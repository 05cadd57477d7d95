#include "runlock/core/finding.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "runlock/internal/inspect.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr std::array<std::string_view, 22> kind_names{"schema-invalid",
                                                      "never-frozen",
                                                      "lock-edited",
                                                      "provisional",
                                                      "drift",
                                                      "missing",
                                                      "unreadable",
                                                      "untracked",
                                                      "path-escape",
                                                      "extractor-missing",
                                                      "extractor-failed",
                                                      "dimension-drift",
                                                      "stale-binary",
                                                      "undeclared-dimension",
                                                      "ignored",
                                                      "touched",
                                                      "unstamped",
                                                      "dirty-build",
                                                      "stale-module",
                                                      "model-changed",
                                                      "unlocked-read",
                                                      "replayed"};

constexpr std::array text_fields{
    std::pair{"instrument", &Finding::instrument}, std::pair{"path", &Finding::path},
    std::pair{"role", &Finding::role}, std::pair{"dimension", &Finding::dimension},
    std::pair{"detail", &Finding::detail}};

std::string subject_of(const Finding& finding) {
  if (!finding.dimension.empty()) return printable(finding.dimension);
  return printable(finding.path.empty() ? finding.instrument : finding.path);
}

std::string brief(const std::string& value) {
  return Digest::parse(value) ? value.substr(0, 19) : fmt::format("'{}'", value);
}

std::string remark_on(const Finding& finding) {
  std::vector<std::string> parts;
  if (!finding.role.empty()) parts.push_back(finding.role);
  if (finding.expected && finding.observed) {
    parts.push_back(
        fmt::format("frozen {}, now {}", brief(*finding.expected), brief(*finding.observed)));
  } else if (finding.observed) {
    parts.push_back(brief(*finding.observed));
  }
  if (!finding.detail.empty()) parts.push_back(finding.detail);
  if (finding.advisory) parts.emplace_back("(advisory)");
  return printable(join(parts, "  "));
}

}  // namespace

std::string_view name_of(FindingKind kind) {
  return kind == FindingKind::unknown ? "unknown" : kind_names.at(static_cast<std::size_t>(kind));
}

std::optional<FindingKind> parse_finding_kind(std::string_view name) {
  const auto* found = std::find(kind_names.begin(), kind_names.end(), name);
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<FindingKind>(found - kind_names.begin());
}

bool has_touched(const Findings& findings) {
  return std::ranges::count(findings, FindingKind::touched, &Finding::kind) > 0;
}

std::optional<Finding> first_error(const Findings& findings) {
  for (const Finding& finding : findings) {
    if (!finding.advisory) return finding;
  }
  return std::nullopt;
}

void sort_findings(Findings& findings) {
  const auto order = [](const Finding& f) {
    return std::tie(f.advisory, f.kind, f.instrument, f.path, f.dimension, f.observed, f.detail);
  };
  std::sort(findings.begin(), findings.end(),
            [&](const Finding& a, const Finding& b) { return order(a) < order(b); });
  findings.erase(std::unique(findings.begin(), findings.end()), findings.end());
}

Json to_json(const Finding& finding) {
  Json::Object out{{"kind", finding.kind_name()}, {"advisory", finding.advisory}};
  for (const auto& [name, field] : text_fields) {
    if (!(finding.*field).empty()) out[name] = as_utf8(finding.*field);
  }
  if (finding.expected) out["expected"] = as_utf8(*finding.expected);
  if (finding.observed) out["observed"] = as_utf8(*finding.observed);
  return out;
}

Json to_json(const Findings& findings) {
  Json::Array out;
  for (const Finding& finding : findings) out.push_back(to_json(finding));
  return out;
}

Findings findings_from_json(const Json& findings) {
  Findings out;
  for (const Json& item : findings.array()) {
    const auto kind = parse_finding_kind(item["kind"].string());
    Finding& finding =
        out.emplace_back(Finding{kind.value_or(FindingKind::unknown), item["advisory"].boolean()});
    if (!kind) finding.unknown_kind = item["kind"].string();
    for (const auto& [name, field] : text_fields) {
      if (!item[name].is_null()) finding.*field = item[name].string();
    }
    if (!item["expected"].is_null()) finding.expected = item["expected"].string();
    if (!item["observed"].is_null()) finding.observed = item["observed"].string();
  }
  return out;
}

std::string describe(const Findings& findings) {
  constexpr std::size_t most_of_a_kind = 20;
  std::vector<const Finding*> shown;
  std::map<std::pair<bool, FindingKind>, std::size_t> counts;
  std::size_t kind_width = 0;
  std::size_t subject_width = 0;
  for (const Finding& finding : findings) {
    if (++counts[{finding.advisory, finding.kind}] > most_of_a_kind) continue;
    shown.push_back(&finding);
    kind_width = std::max(kind_width, finding.kind_name().size());
    subject_width = std::max(subject_width, std::min<std::size_t>(subject_of(finding).size(), 48));
  }
  std::string out;
  for (const Finding* finding : shown) {
    const std::string line =
        fmt::format("{:{}}  {:{}}  {}", printable(finding->kind_name()), kind_width,
                    subject_of(*finding), subject_width, remark_on(*finding));
    out += fmt::format("  {}\n", trim(line));
  }
  for (const auto& [group, count] : counts) {
    if (count <= most_of_a_kind) continue;
    out += fmt::format("  and {} more {}; --json lists them all\n", count - most_of_a_kind,
                       name_of(group.second));
  }
  return out;
}

}  // namespace runlock
