#include "records/requests.hpp"

#include "records/tombstones.hpp"
#include "runlock/core/secrets.hpp"

namespace runlock {
namespace {

constexpr std::string_view masked_mark = "masked:";

std::string mark_for(const Digest& payload, std::string_view text) {
  return std::string(masked_mark) + Digest::of(payload.str().append(text)).hex();
}

}  // namespace

std::string request_to_store(const Digest& payload, std::string_view text) {
  if (Digest::of(text) != payload) return "";
  std::string safe = masked_request(text);
  return safe == text ? safe : mark_for(payload, safe) + safe;
}

void keep_request(Connection& connection, const Digest& payload, std::string_view stored) {
  if (stored.empty() || is_purged(connection, payload)) return;
  connection.run("INSERT OR IGNORE INTO requests (digest, bytes) VALUES (?, ?)", payload,
                 Blob{stored});
}

bool is_request_of(const Digest& payload, std::string_view stored) {
  if (!stored.starts_with(masked_mark)) return Digest::of(stored) == payload;
  return stored.starts_with(mark_for(payload, text_of_request(stored)));
}

std::string_view text_of_request(std::string_view stored) {
  if (!stored.starts_with(masked_mark)) return stored;
  return stored.substr(std::min(stored.size(), masked_mark.size() + 2 * Digest::size));
}

}  // namespace runlock
