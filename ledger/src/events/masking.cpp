#include "events/masking.hpp"

#include <re2/re2.h>

#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

// It must end the name, so that --max-tokens and --tokenizer stay readable.
const std::string secret_name =
    R"((?i:[\w.-]*(?:api[-_]?key|[-_]key|token|secret|passw(?:or)?d|passphrase|credentials?|auth(?:orization)?)))";

std::string masked_text(std::string_view raw) {
  std::string text = as_utf8(raw);
  // Each shape holds one of these. Most arguments have none, and are spared compiling the pattern.
  if (text.size() < 16 && text.find_first_of("=: ") == std::string::npos) return text;
  static const RE2 shapes(
      "(?:(" + secret_name + R"(["']?\s*[=:]\s*|--)" + secret_name + R"(\s+))" +
      R"((?:(?i:bearer|basic|token)\s+)?(?:"[^"]*"|'[^']*'|[^\s&"',]+))" +
      R"(|((?i:bearer)\s+)[\w.~+/=-]{8,})"
      R"(|(://)[^/@\s]+(@))"
      R"(|\b(?:sk-|sk_|gh[pousr]_|github_pat_|glpat-|hf_|gsk_|xai-|xox[a-z]-|AKIA|ASIA|AIza|eyJ)[\w.-]{13,}))");
  RE2::GlobalReplace(&text, shapes, R"(\1\2\3***\4)");
  return text;
}

bool asks_for_secret(const std::string& argument) {
  if (!argument.starts_with('-') || argument.size() < 5) return false;
  static const RE2 flag(secret_name);
  return RE2::FullMatch(argument, flag);
}

}  // namespace

std::vector<std::string> masked(const std::vector<std::string>& command) {
  std::vector<std::string> out;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const bool follows_flag = i > 0 && asks_for_secret(command[i - 1]);
    out.push_back(follows_flag && !command[i].starts_with("--") ? "***" : masked_text(command[i]));
  }
  return out;
}

Findings masked(Findings findings) {
  for (Finding& finding : findings) {
    if (finding.kind == FindingKind::extractor_failed ||
        (finding.kind == FindingKind::dimension_drift && finding.dimension.empty())) {
      finding.detail = masked_text(finding.detail);
    }
  }
  return findings;
}

}  // namespace runlock
