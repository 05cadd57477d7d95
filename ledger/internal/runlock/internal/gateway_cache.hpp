#pragma once

#include <runlock/ledger/cache.hpp>

namespace runlock {

/// A run's cache, with the further calls that only the gateway needs.
class GatewayCache : public Cache {
 public:
  explicit GatewayCache(Cache cache) : Cache(std::move(cache)) {}

  struct Glance {
    std::optional<Value> value;
    /// Set when only get() can tell, because it must first write to the ledger.
    bool must_wait = false;
  };

  /// A lookup that never waits for a writer, and counts no miss. An error gives a miss too, since
  /// the attempt that follows a miss meets the same error and reports it.
  [[nodiscard]] Glance glance(const Measurement& measurement) const;
  /// Lists an entry that the run has just written among those that it was served.
  void note_delivery(const Measurement& measurement) const;
  /// What the run that this one resumes was served.
  [[nodiscard]] std::vector<Measurement> resumed_deliveries() const;
  /// Names --resume, once, if the run has been served what an unfinished one delivered.
  [[nodiscard]] std::string advice_on_resuming() const;
  /// For an attempt that was made without the text of its request.
  static void set_request(Attempt& attempt, std::string request) {
    attempt.measurement_.request = std::move(request);
  }
  /// As Attempt::fulfil(), for an answer that is to be kept and never served.
  static void hold(Attempt& attempt, Value value);
};

}  // namespace runlock
