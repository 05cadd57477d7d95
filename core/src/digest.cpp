#include "runlock/core/digest.hpp"

#include <sys/random.h>

#include <algorithm>

#include "runlock/internal/sha256.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr std::string_view prefix = "sha256:";

}  // namespace

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0) fail(ErrorCode::io, "cannot get random bytes");
  return bytes;
}

Digest Digest::of(std::string_view bytes) {
  thread_local Sha256 hash;
  hash.update(bytes);
  return hash.finish();
}

std::optional<Digest> Digest::parse(std::string_view text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());
  static constexpr auto values = [] {
    std::array<unsigned char, 256> table{};
    table.fill(16);
    for (unsigned char value = 0; value < 16; ++value) table.at("0123456789abcdef"[value]) = value;
    return table;
  }();
  if (text.size() != 2 * size) return std::nullopt;
  Digest digest;
  unsigned seen = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const unsigned high = values[static_cast<unsigned char>(text[2 * i])];
    const unsigned low = values[static_cast<unsigned char>(text[2 * i + 1])];
    seen |= high | low;
    digest.bytes_[i] = static_cast<char>(high << 4 | low);
  }
  return seen < 16 ? std::optional(digest) : std::nullopt;
}

std::optional<Digest> Digest::from_bytes(std::string_view bytes) {
  if (bytes.size() != size) return std::nullopt;
  Digest digest;
  bytes.copy(digest.bytes_.data(), size);
  return digest;
}

std::string Digest::hex() const { return to_hex(bytes()); }

std::string Digest::str() const { return std::string(prefix) + hex(); }

}  // namespace runlock
