#pragma once

#include <functional>
#include <map>
#include <optional>
#include <runlock/internal/url.hpp>
#include <string>

#include "http/byte_stream.hpp"

namespace runlock {

struct Request {
  std::string url;
  std::map<std::string, std::string> headers;
  /// Makes it a POST.
  std::optional<std::string> body;
  /// Asked about the first address and each redirect; it throws to refuse one. Without it, no
  /// redirect is followed.
  std::function<void(const Url&)> approve;
};

struct Response {
  long status = 0;
  /// Names are in lower case, and repeated headers are joined with commas.
  std::map<std::string, std::string> headers;
  /// Whether it came from another origin than the one asked.
  bool left_origin = false;
  ByteStream body;
};

/// Returns once the headers are in. A refused connection, 429 and 5xx are tried up to four times,
/// waiting as Retry-After asks. The Authorization header never follows a redirect to another
/// origin.
Response send(Request request);

/// The body of a 200; any other status is an error.
std::string fetch(const Request& request, std::size_t limit);

}  // namespace runlock
