#pragma once

#include <vector>

#include "sqlite/connection.hpp"

namespace runlock {

/// An event as it is stored.
struct Event {
  std::int64_t seq = 0;
  std::string hash;
  Json envelope;

  [[nodiscard]] const std::string& kind() const { return envelope["kind"].string(); }
  [[nodiscard]] const Json& body() const { return envelope["body"]; }
};

/// The blobs that a new event refers to.
class Attachments {
 public:
  /// Stores the bytes unless they are there already, and returns their digest.
  std::string add(Connection& connection, std::string_view bytes);
  [[nodiscard]] const std::vector<std::string>& digests() const { return digests_; }

 private:
  std::vector<std::string> digests_;
};

/// Appends an event and derives from it, inside the caller's transaction. `run` may be empty.
Event append_event(Connection& connection, std::string_view kind, const std::string& run, Json body,
                   const Attachments& attachments = {});

/// Reads the columns seq, hash and json of a row. Throws ledger_damaged unless the text has that
/// hash, and ledger_refused for an event that only a newer runlock can understand.
Event read_event(const Query& row);
/// The events of a run, in the order of their ticks.
std::vector<Event> events_of(Connection& connection, const std::string& run);

/// Throws ledger_damaged when the blob is absent or does not have its digest.
std::string read_blob(Connection& connection, const std::string& digest);

/// What the event names that the ledger lacks: its predecessor, and its blobs.
std::vector<std::string> broken_links(Connection& connection, const Event& event);

}  // namespace runlock
