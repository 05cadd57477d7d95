#include "runlock/internal/sha256.hpp"

#include <openssl/evp.h>

#include "runlock/internal/text.hpp"
#include "sha256/kernel.hpp"

namespace runlock {
namespace {

using sha256_kernel::block_bytes;

void require(bool succeeded) {
  if (!succeeded) fail(ErrorCode::io, "OpenSSL cannot compute SHA-256; check its configuration");
}

}  // namespace

Sha256::Sha256()
    : context_(sha256_kernel::is_available() ? nullptr : EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  restart();
}

void Sha256::restart() {
  state_ = sha256_kernel::initial_state();
  length_ = 0;
  if (sha256_kernel::is_available()) return;
  // Fetched once: looking the algorithm up costs more than hashing a short input.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  require(context_ && EVP_DigestInit_ex2(context_.get(), algorithm, nullptr) == 1);
}

void Sha256::update(std::string_view bytes) {
  if (context_) return require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  const std::size_t waiting = length_ % block_bytes;
  length_ += bytes.size();
  if (waiting > 0) {
    const std::size_t taken = bytes.copy(&partial_.at(waiting), block_bytes - waiting);
    if (waiting + taken < block_bytes) return;
    sha256_kernel::compress(state_, partial_.data(), 1);
    bytes.remove_prefix(taken);
  }
  if (bytes.size() >= block_bytes)
    sha256_kernel::compress(state_, bytes.data(), bytes.size() / block_bytes);
  bytes.copy(partial_.data(), block_bytes, bytes.size() - bytes.size() % block_bytes);
}

std::size_t Sha256::update_with(std::string_view bytes, Sha256& other,
                                std::string_view other_bytes) {
  const std::size_t blocks = std::min(bytes.size(), other_bytes.size()) / block_bytes;
  if (context_ || blocks == 0 || length_ % block_bytes != 0 || other.length_ % block_bytes != 0)
    return 0;
  sha256_kernel::compress_two(state_, bytes.data(), other.state_, other_bytes.data(), blocks);
  length_ += blocks * block_bytes;
  other.length_ += blocks * block_bytes;
  return blocks * block_bytes;
}

Digest Sha256::finish() {
  std::array<char, Digest::size> out{};
  if (context_) {
    require(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(out.data()),
                               nullptr) == 1);
  } else {
    // A one bit, then zeros, and the length in bits to end a block.
    std::array<char, 2 * block_bytes> padding{'\x80'};
    const std::size_t size = block_bytes - (length_ + 8) % block_bytes + 8;
    for (std::size_t i = 0; i < 8; ++i)
      padding[size - 1 - i] = static_cast<char>(length_ * 8 >> (8 * i));
    update({padding.data(), size});
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = static_cast<char>(state_[i / 4] >> (24 - 8 * (i % 4)));
  }
  restart();
  return Digest::from_bytes({out.data(), out.size()}).value();
}

Digest Sha256::so_far() const {
  Sha256 copy;
  if (context_) require(EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()) == 1);
  std::tie(copy.state_, copy.partial_, copy.length_) = std::tie(state_, partial_, length_);
  return copy.finish();
}

}  // namespace runlock
