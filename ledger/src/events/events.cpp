#include "events/events.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "events/clock.hpp"
#include "events/derive.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

constexpr int envelope_format = 1;

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return as_utf8(name.data());
}

}  // namespace

std::string Attachments::add(Connection& connection, std::string_view bytes) {
  std::string digest = Digest::of(bytes).str();
  if (!connection.run("SELECT 1 FROM blobs WHERE digest = ?", digest)) {
    connection.run("INSERT INTO blobs (digest, bytes) VALUES (?, ?)", digest, Blob{bytes});
  }
  const auto place = std::lower_bound(digests_.begin(), digests_.end(), digest);
  if (place == digests_.end() || *place != digest) digests_.insert(place, digest);
  return digest;
}

Event append_event(Connection& connection, std::string_view kind, const std::string& run, Json body,
                   const Attachments& attachments) {
  const std::int64_t time = now();
  Json previous;
  std::int64_t tick = time;
  if (Query last = connection.query(
          "SELECT hash, json FROM events WHERE NOT merged ORDER BY seq DESC LIMIT 1");
      last.next()) {
    previous = last.text(0);
    // Keys are sorted, so the tick is next to last, and a large body need not be parsed for it.
    const std::string_view json = last.bytes(1);
    const auto at = json.rfind(R"("tick":)");
    const std::string digits(json.substr(at == std::string_view::npos ? 0 : at + 7, 18));
    tick = std::max<std::int64_t>(time, std::strtoll(digits.c_str(), nullptr, 10) + 1);
  }
  Event event{.envelope = Json::Object{{"format", envelope_format},
                                       {"kind", kind},
                                       {"prev", previous},
                                       {"run", run.empty() ? Json() : Json(run)},
                                       {"host", host_name()},
                                       {"time", time_text(time)},
                                       {"tick", tick},
                                       {"blobs", attachments.digests()}}};
  event.envelope.object()["body"] = std::move(body);
  const std::string text = event.envelope.dump();
  event.hash = Digest::of(text).str();
  connection.run("INSERT INTO events (hash, merged, json) VALUES (?, 0, ?)", event.hash, text);
  event.seq = connection.last_row();
  derive(connection, event);
  return event;
}

Event read_event(const Query& row) {
  Event event{row.integer(0), row.text(1)};
  if (Digest::of(row.bytes(2)).str() != event.hash) {
    fail(ErrorCode::ledger_damaged, "event {} ({}) does not have its hash", event.seq,
         printable(event.hash));
  }
  try {
    event.envelope = Json::parse(row.bytes(2), fmt::format("event {}", event.seq));
  } catch (const Error& error) {
    throw Error(ErrorCode::ledger_damaged, error.what());
  }
  const Json& kind = event.envelope["kind"];
  if (event.envelope["format"] != Json(envelope_format) || !kind.is_string() ||
      !is_known_kind(kind.string())) {
    fail(ErrorCode::ledger_refused,
         "event {} is of an unknown kind ({}, format {}); upgrade runlock", event.seq,
         printable(kind.dump()), printable(event.envelope["format"].dump()));
  }
  return event;
}

std::vector<Event> events_of(Connection& connection, const std::string& run) {
  std::vector<Event> events;
  Query rows = connection.query(
      "SELECT seq, hash, json FROM run_events JOIN events ON seq = event WHERE run = ?", run);
  while (rows.next()) events.push_back(read_event(rows));
  // The preflight is first whatever the clocks of other machines said.
  std::ranges::sort(events, {}, [](const Event& event) {
    return std::tuple(event.kind() != "preflight", event.envelope["tick"].integer(), event.hash);
  });
  return events;
}

std::string read_blob(Connection& connection, const std::string& digest) {
  Query row = connection.query("SELECT bytes FROM blobs WHERE digest = ?", digest);
  if (!row.next() || Digest::of(row.bytes(0)).str() != digest) {
    fail(ErrorCode::ledger_damaged, "blob {} is missing or damaged", printable(digest));
  }
  return row.text(0);
}

std::vector<std::string> broken_links(Connection& connection, const Event& event) {
  std::vector<std::string> broken;
  const Json& previous = event.envelope["prev"];
  if (!previous.is_null() && !connection.run("SELECT 1 FROM events WHERE hash = ?", previous)) {
    broken.push_back(
        fmt::format("event {} follows {}, which is missing", event.seq, previous.dump()));
  }
  for (const Json& digest : event.envelope["blobs"].array()) {
    if (connection.run("SELECT 1 FROM blobs WHERE digest = ?", digest)) continue;
    broken.push_back(
        fmt::format("event {} names blob {}, which is missing", event.seq, digest.dump()));
  }
  return broken;
}

}  // namespace runlock
