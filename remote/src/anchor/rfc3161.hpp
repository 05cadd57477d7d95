#pragma once

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace runlock::rfc3161 {

/// The authority's reply about `content`, in DER, as `openssl ts -verify -in` reads it.
std::string request_token(const std::string& url, std::string_view content);

struct Reading {
  std::time_t time = 0;
  /// Why the reply does not hold for the content; empty when it does.
  std::string problem;
};

/// Checks that a reply is about `content` and, given a file of certificates, that it is signed by
/// one that they vouched for at the token's own time.
Reading read_token(std::string_view reply, std::string_view content,
                   const std::optional<std::string>& ca);

}  // namespace runlock::rfc3161
