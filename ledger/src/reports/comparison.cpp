// Two runs side by side.
#include <array>

#include "reports/queries.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runs/attribution.hpp"
#include "runs/run_state.hpp"

namespace runlock {
namespace {

std::map<std::string, LockRecord> locks_by_name(const RunRecord& record) {
  std::map<std::string, LockRecord> locks;
  for (const LockRecord& lock : record.locks) locks[lock.instrument] = lock;
  return locks;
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
      const std::string id = runs.emplace_back(run_record(c, resolve_run(c, run))).id;
      for (const Refusal& refusal : refusals_of(c, id)) {
        differences.push_back(
            {fmt::format("run {} had a call refused: {}", brief_id(id), refusal.detail)});
      }
      const Verdict verdict = verdict_on(c, id);
      if (verdict.attribution == Attribution::valid) continue;
      differences.push_back({fmt::format("run {} is {}: {}", brief_id(id),
                                         name_of(verdict.attribution), verdict.reason)});
    }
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
