#pragma once

#include <runlock/internal/basis.hpp>

#include "records/kinds.hpp"
#include "sqlite/connection.hpp"

namespace runlock {

/// The rule of reuse, for one step of one of a run's locks. It remembers what it has worked out.
class ReuseRule {
 public:
  ReuseRule(Connection& connection, const CheckedLock& reader, Basis basis);

  /// What the basis of another lock differs in, such as "the file a.txt"; nothing if it is equal.
  const MaybeText& difference_from(Connection& connection, const std::string& lock_digest);
  /// Whether no finding counts in the writer's checks, up to the one with that seq.
  bool trusts(Connection& connection, const std::string& writer, std::int64_t check);
  /// The versions and scopes of the instrument that the ledger knew of at the first call.
  const std::vector<std::pair<std::string, Digest>>& populations(Connection& connection);

 private:
  [[nodiscard]] bool counts(const Finding& finding, const Lock& lock) const;

  Basis basis_;
  Lock lock_;
  std::map<std::string, MaybeText> differences_;
  std::map<std::int64_t, bool> trusted_;
  std::vector<std::pair<std::string, Digest>> populations_;
};

}  // namespace runlock
