#include "runlock/core/error.hpp"

#include <array>

namespace runlock {

std::string_view name_of(ErrorCode code) {
  static constexpr std::array names{
      "bad-input", "limit-exceeded", "version-conflict", "cache-miss",     "not-found", "run-state",
      "io",        "ledger-busy",    "ledger-refused",   "ledger-damaged", "remote",    "unsynced"};
  return names.at(static_cast<std::size_t>(code));
}

}  // namespace runlock
