// The dispatcher's way with a batch of embeddings, whose inputs are cached one by one.
#include "dispatcher.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::gateway {

bool Dispatcher::look_up_inputs(ClientId id) {
  Caller& caller = callers_.at(id);
  if (caller.batch || !caller.ticket.question.request || mode_ == CacheMode::off) return false;
  caller.batch = EmbeddingBatch::of(caller.call);
  if (!caller.batch) return false;
  writer_.post([this, id, batch = caller.batch] {
    std::optional<Value> found;
    try {
      batch->look_up(cache_);
      if (batch->is_complete()) found = batch->whole();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cache_miss)
        accounts_.warn(fmt::format("the cache could not be read: {}", error.what()));
    }
    server_.post([this, id, batch, found = std::move(found)] {
      if (!callers_.contains(id)) return;
      Call& call = callers_.at(id).call;
      for (const std::string& model : batch->models()) accounts_.accept_model(call, model);
      if (!found && batch->is_reduced()) {
        call.request.body = batch->reduced_body();
        accounts_.count([&](GatewayTally& tally) { tally.saved += batch->cost().value_or(0); });
      }
      after_lookup(id, found);
    });
  });
  return true;
}

bool Dispatcher::store_inputs(FlightId id, StoredAnswer answer) {
  Flight& flight = flights_.at(id);
  const Flight::Settlement settlement = flight.settlement.value_or(Flight::Settlement());
  const std::shared_ptr<EmbeddingBatch> batch = flight.batch;
  const std::string masked = answer.bytes(flight.relay->call().credentials());
  answer.body = StoredAnswer::from(masked).body;
  const bool is_taken = batch->take(answer, settlement.cost);
  if (!batch->is_reduced() && (!is_taken || !settlement.is_model_as_declared)) return false;
  if (!is_taken) {
    // The client would take these embeddings for those of other inputs.
    const Refusal refusal{"unreadable", "the provider did not give one embedding for each input"};
    accounts_.refuse(refusal);
    flight.relay->withhold(refusal.detail);
    carry_out(scheduler_.stored(id));
    return true;
  }
  writer_.post([this, id, batch, settlement,
                attempt = std::move(flight.attempt).value_or(Attempt())]() mutable {
    try {
      settlement.is_model_as_declared ? batch->store(cache_)
                                      : GatewayCache::hold(attempt, batch->whole());
    } catch (const Error&) {
      // As a whole, the answer can wait in memory until the ledger takes it.
      if (attempt.state() == Attempt::State::compute) attempt.fulfil(batch->whole());
      accounts_.warn(attempt.warning());
    }
    attempt = {};
    server_.post([this, id, whole = batch->whole()] {
      flights_.at(id).relay->replace_body(std::string(StoredAnswer::from(whole.bytes).body));
      carry_out(scheduler_.stored(id));
    });
  });
  return true;
}

}  // namespace runlock::gateway
