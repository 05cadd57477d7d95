#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace runlock {

/// A SHA-256 value, written "sha256:" and 64 lower-case hex digits.
class Digest {
 public:
  static constexpr std::size_t size = 32;

  Digest() = default;
  static Digest of(std::string_view bytes);
  /// Reads the written form; anything else gives nothing.
  static std::optional<Digest> parse(std::string_view text);
  /// Takes 32 raw bytes; another length gives nothing.
  static std::optional<Digest> from_bytes(std::string_view bytes);

  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), size}; }
  [[nodiscard]] std::string hex() const;
  [[nodiscard]] std::string str() const;

  friend bool operator==(const Digest&, const Digest&) = default;
  friend bool operator<(const Digest& a, const Digest& b) { return a.bytes() < b.bytes(); }

 private:
  std::array<char, size> bytes_{};
};

}  // namespace runlock
