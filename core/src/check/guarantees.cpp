// What each kind of evidence shows, and what it leaves open. docs/guarantees.md has the same table.
#include <array>
#include <set>

#include "runlock/internal/inspect.hpp"

namespace runlock {
namespace {

struct Row {
  std::string_view evidence;
  std::string_view shows;
  std::string_view leaves_open;
};

constexpr std::array<Row, 11> rows{{
    {"Entry digest", "content at the moment of the check",
     "later reads; which binary ran; what the bytes mean"},
    {"Sealed root", "nothing unlocked inside, at that moment",
     "other directories; files added later"},
    {"Dimension", "the value the resolver reported",
     "dimensions nobody declared; a wrong resolver"},
    {"Extractor digest", "the selected content", "whether the harness uses that same selection"},
    {"Not provisional", "the author called it final", "whether anyone reviewed it"},
    {"Dependency pin", "the manifest names that revision", "what is installed"},
    {"Lock digest on a run", "which lock the run was checked against",
     "anything the lock does not list"},
    {"Preflight and postflight", "content at both ends",
     "a change undone in between, unless `touched` saw it"},
    {"Population key", "versions never share entries",
     "inputs left out of the payload; a provider changing a model"},
    {"Build stamp", "what the binary was built from", "everything, when there is no stamp"},
    {"Anchor", "the hash existed by that time", "when the run happened; other plans anchored too"},
}};

Json to_json(const Row& row) {
  return Json::Object{
      {"evidence", row.evidence}, {"shows", row.shows}, {"leaves_open", row.leaves_open}};
}

}  // namespace

Json all_guarantees() {
  Json::Array out;
  for (const Row& row : rows) out.push_back(to_json(row));
  return out;
}

Json limits_of_pass(const std::vector<FrozenLock>& locks, const CheckOptions& options) {
  std::set<std::string_view> used;
  if (!options.binary.empty()) used.insert("Build stamp");
  for (const FrozenLock& frozen : locks) {
    if (frozen.plan) used.insert("Lock digest on a run");
    if (!frozen.lock) continue;
    used.insert({"Entry digest", "Not provisional"});
    if (!frozen.lock->sealed_roots.empty()) used.insert("Sealed root");
    if (!frozen.lock->dimensions.empty()) used.insert("Dimension");
    for (const Entry& entry : frozen.lock->entries) {
      if (!entry.extractor.empty()) used.insert("Extractor digest");
      if (entry.role == Role::dependency_pin) used.insert("Dependency pin");
    }
  }
  Json::Array out;
  for (const Row& row : rows) {
    if (used.contains(row.evidence)) out.push_back(to_json(row));
  }
  return out;
}

}  // namespace runlock
