#pragma once

#include <string>
#include <string_view>

#include "runlock/core/digest.hpp"
#include "sqlite/connection.hpp"

// The bytes of a row of `requests`. They are the payload itself, unless that holds a secret. Then
// they are "masked:", 64 hex digits that tie the rest to the payload, and the masked text. A long
// one is kept as a list of rows of `request_parts`, which only this file reads.

namespace runlock {

/// What to store for a payload's text. It is empty if that is not the text of `payload`.
std::string request_to_store(const Digest& payload, std::string_view text);

/// Stores those bytes, unless the request is there already or has been purged.
void keep_request(Connection& connection, const Digest& payload, std::string_view stored);

/// The bytes that keep_request() was given; empty if the request is not stored.
std::string kept_request(Connection& connection, const Digest& payload);
/// For after requests have been deleted. It reads every request that is stored in parts.
void delete_unused_parts(Connection& connection);
/// Whether stored bytes are undamaged, and are those of this payload.
bool is_request_of(const Digest& payload, std::string_view stored);

/// The payload's text in stored bytes, masked if it had to be.
std::string_view text_of_request(std::string_view stored);

}  // namespace runlock
