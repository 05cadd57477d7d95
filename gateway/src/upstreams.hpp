#pragma once

#include <runlock/gateway/gateway.hpp>

namespace runlock::gateway {

/// The variables that send clients to the gateway at `url`. With `must_not_spend`, those of the
/// providers' keys hold a dummy.
std::map<std::string, std::string> variables_for(const std::string& url, const Upstreams& upstreams,
                                                 bool must_not_spend);

}  // namespace runlock::gateway
