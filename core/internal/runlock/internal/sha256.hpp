#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runlock/core/digest.hpp"

struct evp_md_ctx_st;

namespace runlock {

/// A running SHA-256. finish() readies it for the next input, which is cheaper than a new one.
class Sha256 {
 public:
  Sha256();
  void update(std::string_view bytes);
  /// Hashes the start of two inputs at once, which is nearly twice as fast, and returns how many
  /// bytes it took of each. That may be none.
  std::size_t update_with(std::string_view bytes, Sha256& other, std::string_view other_bytes);
  Digest finish();
  /// The digest of the input so far, which goes on.
  [[nodiscard]] Digest so_far() const;

 private:
  void restart();
  /// OpenSSL's, where the processor has no SHA instructions that runlock knows.
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
  std::array<std::uint32_t, 8> state_{};
  std::array<char, 64> partial_{};
  std::uint64_t length_ = 0;
};

std::string random_bytes(std::size_t count);

}  // namespace runlock
