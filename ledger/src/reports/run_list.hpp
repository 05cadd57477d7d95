#pragma once

#include <map>

#include "sqlite/connection.hpp"

// The runs that the HTML report lists.
namespace runlock {

/// Why runs have their attributions. Unlike a verdict, it tells both of a failure and of a
/// revocation.
class RunCauses {
 public:
  explicit RunCauses(Connection& connection);
  [[nodiscard]] std::string of(const std::string& run) const;

 private:
  Connection& connection_;
  std::map<std::string, std::string> revocations_;
};

/// What the page needs at once. The rest, which it reads only when a run is opened, goes to
/// `details`.
Json::Object run_list(Connection& connection, const RunCauses& causes, std::size_t most_runs,
                      std::string& details);

}  // namespace runlock
