#include "records/masking.hpp"

#include "runlock/core/secrets.hpp"

namespace runlock {

std::map<std::string, std::string> masked_labels(std::map<std::string, std::string> labels) {
  for (auto& [name, value] : labels) {
    value = masked(value);
    if (holds_secret(std::string(name).append("=").append(value))) value = "***";
  }
  return labels;
}

Findings masked_findings(Findings findings) {
  for (Finding& finding : findings) {
    if (finding.kind == FindingKind::extractor_failed ||
        (finding.kind == FindingKind::dimension_drift && finding.dimension.empty())) {
      finding.detail = masked_command({finding.detail}).front();
    }
  }
  return findings;
}

}  // namespace runlock
