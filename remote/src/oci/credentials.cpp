#include "oci/credentials.hpp"

#include <cstdlib>

#include "runlock/core/json.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/process.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

std::string text_of(const Json& value) { return value.is_string() ? value.string() : ""; }

Json docker_config() {
  const char* named = std::getenv("DOCKER_CONFIG");
  const char* home = std::getenv("HOME");
  const bool is_named = named != nullptr && *named != '\0';
  if (!is_named && home == nullptr) return {};
  const fs::path path = (is_named ? fs::path(named) : fs::path(home) / ".docker") / "config.json";
  const std::string text = read_file_if_present(path, limits::mebibyte).value_or("");
  return trim(text).empty() ? Json() : Json::parse(text, path.native());
}

Credentials from_helper(const std::string& helper, const std::string& server) {
  const std::string program = "docker-credential-" + helper;
  const Captured answer = capture({.argv = {program, "get"}}, server, limits::mebibyte);
  // Helpers say this on standard output, and exit 1.
  if (answer.status != 0 && answer.output.find("credentials not found") != std::string::npos)
    return {};
  if (answer.status != 0)
    fail(ErrorCode::remote, "the credential helper {} {}", program, answer.failure());
  const Json found = Json::parse(answer.output, "the output of " + program);
  const std::string user = text_of(found["Username"]);
  const std::string secret = text_of(found["Secret"]);
  if (user == "<token>" || secret.empty()) return {.identity_token = secret};
  return {.basic = to_base64(user + ':' + secret)};
}

/// Keys may be whole URLs.
std::string_view host_of(std::string_view key) {
  if (const auto scheme = key.find("://"); scheme != std::string_view::npos)
    key.remove_prefix(scheme + 3);
  key = key.substr(0, key.find('/'));
  return key == "index.docker.io" ? "docker.io" : key;
}

}  // namespace

Credentials credentials_for(const std::string& registry) {
  const Json config = docker_config();
  const std::string server = registry == "docker.io" ? "https://index.docker.io/v1/" : registry;
  for (const Json& helper : {config["credHelpers"][server], config["credsStore"]}) {
    if (!text_of(helper).empty()) return from_helper(helper.string(), server);
  }
  if (!config["auths"].is_object()) return {};
  for (const auto& [key, entry] : config["auths"].object()) {
    if (host_of(key) != registry) continue;
    Credentials found{text_of(entry["auth"]), text_of(entry["identitytoken"])};
    if (found.basic.empty() && entry["username"].is_string()) {
      found.basic = to_base64(entry["username"].string() + ':' + text_of(entry["password"]));
    }
    return found;
  }
  return {};
}

}  // namespace runlock
