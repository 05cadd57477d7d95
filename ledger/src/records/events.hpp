#pragma once

#include <vector>

#include "records/kinds.hpp"
#include "sqlite/connection.hpp"

namespace runlock {

/// What every event has besides its kind and body. docs/ledger-format.md defines the members.
struct Envelope {
  MaybeText prev;
  MaybeText run;
  std::string host;
  std::string time;
  std::int64_t tick = 0;
  std::vector<std::string> blobs;
};
RUNLOCK_JSON(Envelope, (), prev, run, host, time, tick, blobs)

/// An event as it is stored.
struct Event : Envelope {
  std::int64_t seq = 0;
  std::string hash;
  EventBody body;

  [[nodiscard]] std::string_view kind() const;
  /// The body if it is a `Kind` or derives from one; else null.
  template <typename Kind>
  [[nodiscard]] const Kind* as() const {
    return std::visit(
        [](const auto& any) -> const Kind* {
          if constexpr (std::is_convertible_v<decltype(&any), const Kind*>) return &any;
          return nullptr;
        },
        body);
  }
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

/// Appends an event and derives from it, inside the caller's transaction.
Event append_event(Connection& connection, const MaybeText& run, EventBody body,
                   const Attachments& attachments = {});

/// Reads the columns seq, hash and json of a row. Throws ledger_damaged unless the text has that
/// hash, and ledger_refused for an event that only a newer runlock can understand.
Event read_event(const Query& row);
Event event_from(std::int64_t seq, std::string_view hash, std::string_view text);
/// The same row as `runlock log --json` prints it.
Json read_event_json(const Query& row);
/// The events of a run, in the order of their ticks.
std::vector<Event> events_of(Connection& connection, const std::string& run);

/// Throws ledger_damaged when the blob is absent or does not have its digest.
std::string read_blob(Connection& connection, const std::string& digest);

/// A lock from the blob that has its digest. Its path and root mean nothing.
FrozenLock stored_lock(Connection& connection, const std::string& digest);

/// What the event names that the ledger lacks: its predecessor, and its blobs.
std::vector<std::string> broken_links(Connection& connection, const Event& event);

/// Attaches a lock's document, and gives the members by which events name the lock.
NamedLock attach_lock(const FrozenLock& lock, Connection& connection, Attachments& attachments);
/// Attaches the digests of the raw bytes of entries that have an extractor, if there are any.
MaybeText attach_raw_digests(const std::map<std::string, Digest>& digests, Connection& connection,
                             Attachments& attachments);

}  // namespace runlock
