#pragma once

#include "call.hpp"

namespace runlock::gateway {

/// Under a limit, the command gets stand-ins in place of the providers' API keys, and the gateway
/// puts the real ones back. A client whose URL is written in code then fails instead of spending.
class ProviderKeys {
 public:
  ProviderKeys(const GatewayOptions& options, bool must_not_spend);

  /// By variable, its stand-in.
  [[nodiscard]] const std::map<std::string, std::string>& stand_ins() const { return stand_ins_; }
  /// Replaces each stand-in in a call's headers and query, if the call goes to that key's own
  /// provider. Returns a warning if it goes to another, and else nothing.
  std::string put_back(Call& call) const;

 private:
  struct Key {
    std::string real;
    /// The upstreams that may be sent it.
    std::set<std::string> upstreams;
  };

  const Upstreams& upstreams_;
  std::map<std::string, std::string> stand_ins_;
  /// By variable.
  std::map<std::string, Key> keys_;
};

}  // namespace runlock::gateway
