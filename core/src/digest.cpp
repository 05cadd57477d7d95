#include "runlock/core/digest.hpp"

#include <openssl/evp.h>
#include <sys/random.h>

#include <algorithm>

#include "runlock/internal/sha256.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr std::string_view prefix = "sha256:";

void require(bool succeeded) {
  if (!succeeded) fail(ErrorCode::io, "OpenSSL cannot compute SHA-256; check its configuration");
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) { restart(); }

void Sha256::restart() {
  // Fetched once: looking the algorithm up costs more than hashing a short input.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  require(context_ && EVP_DigestInit_ex2(context_.get(), algorithm, nullptr) == 1);
}

void Sha256::update(std::string_view bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

Digest Sha256::finish() {
  std::array<unsigned char, Digest::size> out{};
  require(EVP_DigestFinal_ex(context_.get(), out.data(), nullptr) == 1);
  restart();
  return Digest::from_bytes({reinterpret_cast<const char*>(out.data()), out.size()}).value();
}

Digest Sha256::so_far() const {
  Sha256 copy;
  require(EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()) == 1);
  return copy.finish();
}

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
  if (std::any_of(text.begin(), text.end(), [](char c) { return c >= 'A' && c <= 'F'; })) {
    return std::nullopt;
  }
  const auto bytes = from_hex(text);
  return bytes ? from_bytes(*bytes) : std::nullopt;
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
