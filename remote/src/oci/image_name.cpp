#include "oci/image_name.hpp"

#include <re2/re2.h>

#include "runlock/internal/text.hpp"

namespace runlock {

ImageName parse_image_name(const std::string& text) {
  static const RE2 whole(R"(([^@]+?)(?::(\w[\w.-]{0,127}))?(?:@(.+))?)", RE2::Latin1);
  static const RE2 host(
      R"((?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?)");
  static const RE2 path(R"([a-z0-9]+(?:(?:[._/]|__|-+)[a-z0-9]+)*)");
  const auto refuse = [&](std::string_view why) {
    fail(ErrorCode::bad_input, "'{}' is not an image name: {}", printable(text), why);
  };
  ImageName image;
  std::string digest;
  if (!RE2::FullMatch(text, whole, &image.name, &image.tag, &digest) || image.name.size() > 255) {
    refuse("write NAME:TAG or NAME@sha256:DIGEST, with a name of at most 255 characters");
  }
  image.digest = Digest::parse(digest);
  if (!digest.empty() && !image.digest) refuse("a digest is sha256: and 64 lower-case hex digits");
  if (image.tag.empty()) image.tag = "latest";

  const auto slash = image.name.find('/');
  const std::string first = image.name.substr(0, slash);
  const bool names_registry =
      slash != std::string::npos && (first.find_first_of(".:") != std::string::npos ||
                                     first == "localhost" || lower_case(first) != first);
  image.registry = names_registry && first != "index.docker.io" ? first : "docker.io";
  image.repository = names_registry ? image.name.substr(slash + 1) : image.name;
  if (!RE2::FullMatch(image.registry, host) || image.repository.starts_with('/')) {
    refuse("it must start with HOST or HOST:PORT, without a scheme");
  }
  if (!RE2::FullMatch(image.repository, path)) {
    refuse("a repository is lower-case letters and digits, joined by . _ - or /");
  }
  if (image.registry == "docker.io" && image.repository.find('/') == std::string::npos) {
    image.repository.insert(0, "library/");
  }
  return image;
}

}  // namespace runlock
