// The dispatcher's dealings with the budget: which calls may start, and what each has cost.
#include <cmath>

#include "dispatcher.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::gateway {

std::optional<Refusal> Dispatcher::reason_to_refuse(const Flight& flight) const {
  const std::string& model = flight.call.measurement.model;
  if (accounts_.has_drifted(model)) {
    return Refusal{"model",
                   fmt::format("another model than the lock declares has answered for {}", model)};
  }
  if (options_.max_cost && !flight.bound) {
    const std::string what =
        flight.call.format == nullptr ? "an endpoint that runlock does not know" : model;
    return Refusal{"unpriced",
                   fmt::format("--max-cost needs a price, and there is none for {}", what)};
  }
  switch (budget_.decide()) {
    case Budget::Decision::too_many_calls:
      return Refusal{"max-calls", fmt::format("the run has made its --max-calls of {}",
                                              options_.max_calls.value())};
    case Budget::Decision::too_costly:
      return Refusal{"max-cost", fmt::format("the run has spent its --max-cost of {}",
                                             options_.max_cost.value())};
    default:
      return std::nullopt;
  }
}

void Dispatcher::start_those_that_may() {
  while (!held_back_.empty()) {
    const std::shared_ptr<Flight> flight = held_back_.front();
    const std::optional<Refusal> refusal = reason_to_refuse(*flight);
    if (!flight->has_landed() && !refusal && budget_.decide() == Budget::Decision::wait) return;
    held_back_.pop_front();
    if (flight->has_landed()) continue;
    if (refusal) {
      accounts_.refuse(*refusal);
      flight->fail(400, refusal->detail, true);
    } else {
      budget_.reserve(flight->bound.value_or(0));
      flight->start(outbound_);
    }
  }
}

std::optional<double> Dispatcher::settle(const Flight& flight, const Landing& landing) {
  const Call& call = flight.call;
  const Answer answer = landing.reader == nullptr ? Answer() : landing.reader->answer();
  const bool is_billed = call.may_cost() && landing.may_be_billed;
  // The counts of a stream that broke off are those of its start.
  const std::optional<Tokens> tokens = answer.is_complete ? answer.tokens : std::nullopt;
  std::optional<double> cost;
  if (is_billed && flight.bound && tokens) {
    cost = prices_.find(call.upstream, call.measurement.model)->cost_of(*tokens, answer.tier);
  }
  const double charge = cost.value_or(flight.bound.value_or(0));
  if (call.may_cost()) {
    budget_.settle(flight.bound.value_or(0), is_billed ? std::optional(charge) : std::nullopt);
    // This may be inside a call from libcurl, which must not be given another exchange there.
    if (!held_back_.empty()) server_.post([this] { start_those_that_may(); });
  }
  accounts_.count([&](GatewayTally& tally) {
    if (!flight.attempt || !call.may_cost()) ++tally.passed;
    if (!is_billed) return;
    if (flight.attempt) ++tally.paid;
    tally.input_tokens += static_cast<std::uint64_t>(tokens.value_or(Tokens()).input);
    tally.output_tokens += static_cast<std::uint64_t>(tokens.value_or(Tokens()).output);
    if (!flight.bound || !std::isfinite(charge)) return static_cast<void>(++tally.unpriced);
    tally.spent += charge;
    if (!cost) tally.estimated += charge;
    if (!cost || !landing.is_whole || !flight.attempt || mode_ == CacheMode::off)
      tally.uncached += charge;
  });
  return cost;
}

}  // namespace runlock::gateway
