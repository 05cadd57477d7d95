// Two runs side by side.
#include <array>
#include <set>

#include "reports/queries.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runs/attribution.hpp"
#include "runs/begun_run.hpp"

namespace runlock {
namespace {

std::map<std::string, LockRecord> locks_by_name(const RunRecord& record) {
  std::map<std::string, LockRecord> locks;
  for (const LockRecord& lock : record.locks) locks[lock.instrument] = lock;
  return locks;
}

/// By the model that was asked for, those that answered under another name.
using Models = std::map<std::string, std::set<std::string>>;

Models models_of(Connection& c, const std::string& run) {
  Models models;
  const GatewayTally tally = report_from_events(c, run).gateway.value_or(GatewayTally());
  for (const auto& [asked, answered] : tally.models) {
    for (const std::string& name : answered) {
      if (name != asked) models[asked].insert(name);
    }
  }
  return models;
}

void add_other_models(const Models& one, const Models& other,
                      std::vector<Difference>& differences) {
  for (const auto& [asked, first] : one) {
    const auto second = other.find(asked);
    if (second == other.end() || first == second->second) continue;
    differences.push_back(
        {fmt::format("{} was answered by {} in one, and by {} in the other", asked,
                     join({first.begin(), first.end()}, ", "),
                     join({second->second.begin(), second->second.end()}, ", "))});
  }
}

std::vector<Change> lock_changes(Connection& c, const LockRecord& a, const LockRecord& b) {
  if (!a.digest || !b.digest) return {};
  return diff_locks(stored_lock(c, *a.digest), stored_lock(c, *b.digest))
      .value_or(std::vector<Change>());
}

}  // namespace

Comparison Reports::compare(std::string_view a, std::string_view b) const {
  std::vector<RunRecord> runs;
  std::vector<Difference> differences;
  std::size_t shared = 0;
  database_->read([&](Connection& c) {
    for (const std::string_view run : {a, b}) {
      const RunRecord& record = runs.emplace_back(run_record(c, resolve_run(c, run)));
      if (!record.reliable)
        differences.push_back(
            {fmt::format("run {} {}", brief_id(record.id), objection_to(c, record))});
    }
    add_other_models(models_of(c, runs[0].id), models_of(c, runs[1].id), differences);
    shared = count_shared(answers_of(c, runs[0].id), answers_of(c, runs[1].id));
    const std::array locks{locks_by_name(runs[0]), locks_by_name(runs[1])};
    for (std::size_t side = 0; side < 2; ++side) {
      for (const auto& [name, lock] : locks.at(side)) {
        const auto other = locks.at(1 - side).find(name);
        if (other == locks.at(1 - side).end()) {
          differences.push_back(
              {fmt::format("only run {} was checked against {}", brief_id(runs[side].id), name)});
        } else if (side == 0 && lock.digest != other->second.digest) {
          differences.push_back({fmt::format("the locks of {} differ ({} and {})", name,
                                             lock.version, other->second.version),
                                 lock_changes(c, lock, other->second)});
        }
      }
    }
  });
  return {differences.empty(), runs, differences, shared};
}

}  // namespace runlock
