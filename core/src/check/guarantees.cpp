// What each kind of evidence shows, and what it leaves open. docs/guarantees.md has the same table.
#include <algorithm>
#include <array>
#include <set>

#include "runlock/internal/evidence.hpp"
#include "runlock/internal/json_struct.hpp"

namespace runlock {
namespace {

struct Row {
  std::string_view evidence;
  std::string_view shows;
  std::string_view leaves_open;
};

// One for each Evidence, in the same order.
constexpr std::array<Row, 16> rows{{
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
    {"Gateway", "the calls that came through it", "calls that went round it; a client's own cache"},
    {"Reuse", "an equal basis, as its author stated it",
     "whether answers depend on more than that"},
    {"Vouch", "a person released the entries", "whether the apparatus was as frozen"},
    {"Trace", "the files that the command opened",
     "what it did with them; files outside the root; daemons"},
    {"Output digest", "the run's own processes wrote the file",
     "whether it is right; without a trace, or for a file that is named outright, which process "
     "wrote it"},
}};

Guarantee guarantee_in(const Row& row) {
  return {std::string(row.evidence), std::string(row.shows), std::string(row.leaves_open)};
}

}  // namespace

Json to_json(const std::vector<Guarantee>& guarantees) { return encode(guarantees); }

std::vector<Guarantee> all_guarantees() {
  std::vector<Guarantee> all;
  std::ranges::transform(rows, std::back_inserter(all), guarantee_in);
  return all;
}

std::vector<Guarantee> guarantees_of(const std::set<Evidence>& evidence) {
  std::vector<Guarantee> some;
  std::ranges::transform(evidence, std::back_inserter(some), [](Evidence kind) {
    return guarantee_in(rows.at(static_cast<std::size_t>(kind)));
  });
  return some;
}

std::set<Evidence> evidence_in(const std::vector<FrozenLock>& locks, bool checks_binary) {
  std::set<Evidence> used;
  if (checks_binary) used.insert(Evidence::build_stamp);
  for (const FrozenLock& frozen : locks) {
    if (frozen.plan) used.insert(Evidence::lock_digest);
    if (!frozen.lock) continue;
    used.insert({Evidence::entry_digest, Evidence::not_provisional});
    if (!frozen.lock->sealed_roots.empty()) used.insert(Evidence::sealed_root);
    if (!frozen.lock->dimensions.empty()) used.insert(Evidence::dimension);
    for (const Entry& entry : frozen.lock->entries) {
      if (!entry.extractor.empty()) used.insert(Evidence::extractor_digest);
      if (entry.role == Role::dependency_pin) used.insert(Evidence::dependency_pin);
    }
  }
  return used;
}

Json limits_of_pass(const std::vector<FrozenLock>& locks, const CheckOptions& options) {
  return to_json(guarantees_of(evidence_in(locks, !options.binary.empty())));
}

}  // namespace runlock
