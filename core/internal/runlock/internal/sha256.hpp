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
  Digest finish();
  /// The digest of the input so far, which goes on.
  [[nodiscard]] Digest so_far() const;

 private:
  void restart();
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string random_bytes(std::size_t count);

}  // namespace runlock
