#include "accounts.hpp"

#include <algorithm>
#include <runlock/internal/text.hpp>

namespace runlock::gateway {

Accounts::Accounts(Run run, Loop& writer, std::function<void(std::string)> warn)
    : run_(std::move(run)), writer_(writer), warn_(std::move(warn)) {
  for (const FrozenLock& frozen : run_.locks()) {
    if (!frozen.lock) continue;
    for (const auto& [name, rule] : frozen.lock->observe) {
      if (rule.served.empty()) continue;
      declared_.emplace(rule.served, Finding{.kind = FindingKind::dimension_drift,
                                             .instrument = frozen.lock->instrument,
                                             .dimension = name,
                                             .expected = frozen.lock->dimensions.at(name),
                                             .detail = "from an answer for " + rule.served});
    }
  }
}

GatewayTally Accounts::tally() const {
  const std::lock_guard locked(mutex_);
  return tally_;
}

void Accounts::count(const std::function<void(GatewayTally&)>& change) {
  const std::lock_guard locked(mutex_);
  change(tally_);
}

void Accounts::warn(const std::string& text) {
  constexpr std::size_t most = 100;
  if (const std::lock_guard locked(mutex_);
      text.empty() || said_.size() == most || !said_.insert(text).second) {
    return;
  }
  warn_(printable_lines(text));
}

void Accounts::record(std::function<void()> write) {
  writer_.post([this, write = std::move(write)] {
    try {
      write();
    } catch (const Error& error) {
      warn(fmt::format("the gateway could not record an event: {}", error.what()));
    }
  });
}

void Accounts::refuse(const Refusal& refusal) {
  count([](GatewayTally& tally) { ++tally.refused; });
  if (refusals_.size() == 100 || !refusals_.insert(refusal.detail).second) return;
  warn("the gateway refused a call: " + refusal.detail);
  record([this, refusal] { run_.record(refusal); });
}

bool Accounts::accept_model(const std::string& asked, const std::string& answered) {
  std::optional<Finding> change;
  count([&](GatewayTally& tally) {
    if (answered.empty()) return;
    std::vector<std::string>& seen = tally.models[asked];
    if (seen.size() == 20 || std::ranges::count(seen, answered) != 0) return;
    seen.push_back(answered);
    if (seen.size() == 1) return;
    change = {.kind = FindingKind::model_changed,
              .advisory = true,
              .dimension = asked,
              .detail = fmt::format("{} and {} have both answered for it", seen[0], answered)};
  });
  Findings findings;
  if (change) findings.push_back(*change);
  bool is_as_declared = true;
  for (auto [rule, end] = declared_.equal_range(asked); rule != end; ++rule) {
    if (rule->second.expected == answered) continue;
    is_as_declared = false;
    if (!has_drifted(asked)) findings.emplace_back(rule->second).observed = answered;
  }
  if (!is_as_declared) drifted_.insert(asked);
  for (const Finding& finding : findings) {
    warn("the model has changed\n" + describe({finding}));
    record([this, finding] { run_.record(finding); });
  }
  return is_as_declared;
}

void Accounts::warn_of_unobserved_models() {
  const GatewayTally counts = tally();
  for (const auto& [asked, finding] : declared_) {
    if (counts.models.contains(asked) || has_drifted(asked)) continue;
    warn(fmt::format("{} was not observed, because no answer came for the model {}",
                     finding.dimension, asked));
  }
}

}  // namespace runlock::gateway
