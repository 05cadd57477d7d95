#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace runlock {

/// Why runlock could not act. A failed check is not an error: it returns findings.
enum class ErrorCode {
  bad_input,         ///< A malformed spec, plan, payload or argument.
  limit_exceeded,    ///< Past a documented limit.
  version_conflict,  ///< Different content under a version that is already final.
  cache_miss,        ///< A miss in a run that must not spend.
  not_found,         ///< No such run or ledger.
  run_state,         ///< The run is refused, closed, or somebody else's to close.
  io,                ///< The file system failed.
  ledger_busy,       ///< Another process kept the write lock for too long.
  ledger_refused,    ///< Not a ledger, a newer ledger, or one on a network file system.
  ledger_damaged,    ///< The ledger does not hold what was written to it.
  remote,            ///< A registry or timestamp service failed.
  unsynced,          ///< It is recorded on this machine, but not in the project on the network.
};

/// The stable name of a code, such as "bad-input".
std::string_view name_of(ErrorCode code);

/// The one exception that runlock throws. what() says what is wrong, where, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace runlock
