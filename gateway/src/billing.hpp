#pragma once

#include "prices.hpp"
#include "relay.hpp"

namespace runlock::gateway {

/// What a request's hosted tools add to the cost of its tokens.
enum class Fees { none, searches, unknown };

/// The most that a request can use, which is known before it is sent.
struct Extent {
  /// Absent when the request does not hold all of its input.
  std::optional<double> input_tokens;
  OutputBound output;
  std::size_t bytes = 0;
  Fees fees = Fees::none;
};

/// What a call that was billed has cost.
struct Bill {
  /// The model that it is booked under.
  std::string model;
  /// Absent if it has no price.
  std::optional<double> cost;
  bool is_estimate = false;
  /// What it counts against the budget. For an estimate that is the most that it can have cost.
  double charge = 0;
};

/// Works out what calls may cost, have cost and have saved.
class Cashier {
 public:
  explicit Cashier(const GatewayOptions& options) : options_(options), prices_(options.prices) {}

  static Extent extent_of(const Call& call, const Json& body, bool rests_on_outside);
  /// The most that a call can cost. It is absent if there is no telling.
  [[nodiscard]] std::optional<double> bound(const Call& call, const Extent& extent);
  /// For a flight that has ended, with the bound that it had. Nothing if it was not billed.
  [[nodiscard]] std::optional<Bill> bill(const Relay& relay, const Extent& extent,
                                         std::optional<double> reserved);
  /// What a stored answer without a cost would cost now; 0 if that is not known.
  [[nodiscard]] double worth(const Call& call, const std::string& answered, const Tokens& tokens);
  [[nodiscard]] const std::string& source() const { return prices_.source(); }

 private:
  [[nodiscard]] const Price* price_of(const Call& call, const std::string& answered);
  [[nodiscard]] static bool knows_fees(const Call& call, const Extent& extent, const Price& price);
  [[nodiscard]] const Price* choose_price(const Call& call, const std::string& answered);

  const GatewayOptions& options_;
  Prices prices_;
  /// By upstream, the model asked for and the one that answered. Every hit needs its price.
  std::map<std::tuple<std::string, std::string, std::string>, const Price*, std::less<>> chosen_;
  /// By upstream and the name that is asked for: the models that have answered.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> answering_;
};

}  // namespace runlock::gateway
