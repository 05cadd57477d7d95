#pragma once

#include <runlock/gateway/gateway.hpp>

namespace runlock::gateway {

/// The variables that send clients to the gateway at `url`.
std::map<std::string, std::string> variables_for(const std::string& url,
                                                 const Upstreams& upstreams);
/// How the variables of an upstream of the user's own begin, such as MY_SERVER for my-server.
std::string variable_prefix(std::string name);

}  // namespace runlock::gateway
