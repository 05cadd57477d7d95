// The dispatcher's path from a request to a hit, a refusal, or the preparation of a call to the
// provider.
#include <runlock/core/scope_exit.hpp>
#include <runlock/internal/text.hpp>
#include <runlock/internal/url.hpp>

#include "reading/sealing.hpp"
#include "serving/dispatcher.hpp"

namespace runlock::gateway {

void Dispatcher::carry_out(const command::LookUp& order) {
  Caller& caller = callers_.at(order.client);
  caller.ticket = order.ticket;
  if (!order.ticket.question.request) return after_lookup(order.client, std::nullopt);
  caller.call.measurement.replicate = order.ticket.replicate;
  caller.is_due_for_lookup = true;
  lookups_due_.push_back(order.client);
  if (lookups_due_.size() == 1) server_.post([this] { look_up_those_due(); });
}

// Looks up all the queued requests in one read transaction. The transaction begins after they have
// all arrived, so none of them can be served an answer that was revoked before it arrived.
void Dispatcher::look_up_those_due() {
  std::vector<ClientId> due = std::exchange(lookups_due_, {});
  std::erase_if(due, [this](ClientId id) { return !callers_.contains(id); });
  std::vector<std::pair<const GatewayCache*, const Measurement*>> asked;
  asked.reserve(due.size());
  for (const ClientId id : due) {
    Caller& caller = callers_.at(id);
    caller.is_due_for_lookup = false;
    asked.emplace_back(&caller.prepared.cache, &caller.call.measurement);
  }
  const std::vector<GatewayCache::Glance> found = GatewayCache::glance_at_all(asked);
  for (std::size_t i = 0; i < due.size(); ++i) {
    if (callers_.contains(due[i])) after_glance(due[i], found[i]);
  }
  carry_out(Commands());
}

void Dispatcher::after_glance(ClientId id, const GatewayCache::Glance& found) {
  const Caller& caller = callers_.at(id);
  if (found.must_wait) return look_up_on_writer(id, caller.call.measurement);
  if (!is_replay_ || found.value) return after_lookup(id, found.value);
  const Measurement rejection =
      caller.call.place_of_rejection(rejections_[Samples::identity_of(caller.call.measurement)]++);
  const GatewayCache::Glance stored = caller.prepared.cache.glance(rejection);
  stored.must_wait ? look_up_on_writer(id, rejection) : after_lookup(id, stored.value);
}

// Before a run is first served an answer of another run, that dependency must be written to the
// ledger (the run's database). The write may block, so this lookup happens on the writer's thread.
void Dispatcher::look_up_on_writer(ClientId id, const Measurement& wanted) {
  writer_.post([this, id, wanted, cache = callers_.at(id).prepared.cache] {
    std::optional<Value> found;
    try {
      found = cache.get(wanted);
      accounts_.warn(cache_.advice_on_resuming());
    } catch (const Error& error) {
      accounts_.warn(fmt::format("the cache could not be read: {}", error.what()));
    }
    server_.post([this, id, found = std::move(found)] {
      if (callers_.contains(id))
        callers_.at(id).client->has_left() ? on_leave(id) : after_lookup(id, found);
    });
  });
}

void Dispatcher::after_lookup(ClientId id, const std::optional<Value>& value) {
  Caller& caller = callers_.at(id);
  try {
    if (value && serve_stored(id, *value)) return;
    // The answer may have been stored before the user declared values such as session ids volatile.
    // So the request is also looked up with those values left in its cache key.
    if (!value && caller.ticket.question.request && !caller.call.volatile_values.empty() &&
        !std::exchange(caller.is_sought_exactly, true)) {
      const Measurement exact = caller.call.exact_measurement();
      const GatewayCache::Glance found = caller.prepared.cache.glance(exact);
      return found.must_wait ? look_up_on_writer(id, exact) : after_lookup(id, found.value);
    }
    if (!value && look_up_inputs(id)) return;
    prepare_errand(id, !value && caller.ticket.question.request.has_value());
    // Another process of the run may have stored the answer since the lookup.
    if (caller.prepared.attempt && caller.prepared.attempt->state() == Attempt::State::hit) {
      if (serve_stored(id, Value(caller.prepared.attempt->value()))) return;
      prepare_errand(id, false);
    }
    if (caller.call.is_uncountable && (options_.max_cost || options_.max_calls)) {
      return refuse(id, {"uncountable",
                         "a batch or a job makes calls that the gateway cannot count, so it cannot "
                         "start under a limit"});
    }
    address(caller.call);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::bad_input) return refuse(id, {"unreadable", error.what()});
    if (mode_ != CacheMode::require) return refuse(id, {"ledger", error.what()});
    return refuse(id, {"require",
                       "the cache lacks an answer, and the run must not spend; `runlock cache "
                       "explain` says why"});
  }
  carry_out(scheduler_.miss(id, caller.prepared.errand));
}

bool Dispatcher::look_up_inputs(ClientId id) {
  Caller& caller = callers_.at(id);
  if (caller.prepared.batch || !caller.ticket.question.request || mode_ == CacheMode::off)
    return false;
  caller.prepared.batch = EmbeddingBatch::of(caller.call);
  if (!caller.prepared.batch) return false;
  writer_.post([this, id, batch = caller.prepared.batch, cache = caller.prepared.cache] {
    std::optional<Value> found;
    try {
      batch->look_up(cache);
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

void Dispatcher::address(Call& call) {
  accounts_.warn(keys_.put_back(call));
  HttpRequest& request = call.request;
  if (!options_.outer.url.empty()) {
    request.headers.emplace_back("x-runlock-upstream", call.to.base);
    if (call.is_recorded()) request.headers.emplace_back("x-runlock-recorded", "1");
    if (call.is_free) request.headers.emplace_back("x-runlock-free", "1");
    const std::string name = call.to.is_unidentified ? "-" : call.to.name;
    request.target.replace(0, call.to.base.size(), options_.outer.url + '/' + name);
    return;
  }
  // A request that runlock's Python hook redirected here already has the provider's real host, and
  // any signature (AWS SigV4) is for that host, so it needs no change. The exception is when the
  // gateway must drop its Accept-Encoding header, which the signature may cover.
  if (call.is_routed && can_decode(header_in(request.headers, "accept-encoding"))) return;
  const Provider* provider = provider_named(call.to.name);
  if (provider != nullptr && provider->prepare != nullptr) provider->prepare(request);
}

void Dispatcher::refuse(ClientId id, const Refusal& refusal) {
  const Caller caller = std::move(callers_.extract(id).mapped());
  accounts_.refuse(refusal);
  accounts_.note_unstored(caller.call, {.outcome = CallOutcome::refused, .detail = refusal.detail});
  scheduler_.dismiss(id, false);
  reply_with_error(*caller.client, caller.call.to.name, caller.call.to.path, 400, refusal.detail);
}

bool Dispatcher::serve_stored(ClientId id, const Value& value) {
  StoredAnswer stored = StoredAnswer::from(value.bytes);
  const Call& asked = callers_.at(id).call;
  if (!options_.caches_outside_state && !is_replay_ &&
      (stored.rests_on_outside ||
       (!stored.is_screened && asked.rests_on_outside(asked.parsed_body()))))
    return false;
  std::optional<std::string> unsealed;
  if (!stored.nonce.empty()) {
    unsealed = unseal(stored, asked.measurement.request);
    if (!unsealed) unsealed = unseal(stored, asked.exact_measurement().request);
    if (!unsealed) return false;
    stored.body = *unsealed;
  }
  const auto node = callers_.extract(id);
  const Caller& caller = node.mapped();
  const Call& call = caller.call;
  // A replayed rejection uses up its replicate too. Identical requests that were under way beside
  // the rejected one have their answers at higher replicates, which the replay must reach.
  scheduler_.dismiss(id, true);
  if (stored.status >= 400) {
    accounts_.note_rejection(call, Blame::content);
  } else {
    if (!call.format->is_free && !accounts_.accept_model(call, stored.model))
      scheduler_.bar_model(call.measurement.model);
    reader_.note_reply(call, stored.status);
    const std::optional<double> worth =
        stored.tokens && !call.format->is_free
            ? cashier_.worth(caller.prepared.order, stored.model, *stored.tokens, stored.usage,
                             value.cost)
            : value.cost;
    const double saved = worth.value_or(0);
    accounts_.note_answer(call, worth, stored.tokens, stored.milliseconds);
    if (saved != value.cost.value_or(0))
      cache_.correct_saving(call.measurement, saved - value.cost.value_or(0));
    accounts_.count([&](GatewayTally& tally) {
      ++tally.served;
      Accounts::note_upstream(call.to, tally);
      tally.saved += saved;
      if (saved > 0)
        tally.costs[stored.model.empty() ? call.measurement.model : stored.model].saved += saved;
    });
    if (!AnswerReader(*call.format, stored.content_type).is_streamed())
      watch_for_loss(*caller.client, caller.ticket);
  }
  Headers headers{{"content-type", stored.content_type}, {"x-runlock-cache", "hit"}};
  headers.insert(headers.end(), stored.headers.begin(), stored.headers.end());
  caller.client->reply(stored.status, headers, stored.body);
  return true;
}

void Dispatcher::prepare_errand(ClientId id, bool may_store) {
  Caller& caller = callers_.at(id);
  const Call& call = caller.call;
  Errand& errand = caller.prepared.errand;
  errand = {.model = call.measurement.model, .may_cost = call.may_cost()};
  caller.prepared.attempt.reset();
  const Json body = call.parsed_body();
  caller.prepared.rests_on_outside = call.rests_on_outside(body);
  if (may_store && (!caller.prepared.rests_on_outside || options_.caches_outside_state)) {
    // The request's text is moved out while the cache key is claimed. Otherwise the `Attempt` that
    // holds the claim would keep a second copy of the text until the provider answers.
    std::string request = std::exchange(caller.call.measurement.request, {});
    const ScopeExit afterwards([&] { caller.call.measurement.request = std::move(request); });
    caller.prepared.attempt = caller.prepared.cache.attempt(call.measurement);
    accounts_.warn(caller.prepared.attempt->warning());
  } else if (mode_ == CacheMode::require && !call.is_incidental()) {
    fail(ErrorCode::cache_miss, "it cannot be served");
  } else if (call.format == nullptr) {
    errand.pass_reason = PassReason::unknown_endpoint;
    return;
  } else if (call.is_from_inner_run) {
    errand.pass_reason = PassReason::inner_run;
  } else if (call.to.is_unidentified) {
    errand.pass_reason = PassReason::unidentified;
    accounts_.warn(
        fmt::format("a call to {} is below no upstream's URL, so it is paid for each time; name "
                    "its server with "
                    "--upstream and --upstream-id",
                    shown_url(call.request.target)));
  } else {
    errand.pass_reason = PassReason::outside_state;
    accounts_.warn(
        "a request rests on outside state, such as a hosted tool or a URL, so it is paid "
        "for each time; --cache-outside-state stores such answers too");
  }
  Order& order = caller.prepared.order;
  order.extent = extent_of(*call.format, call.request.body, body, caller.prepared.rests_on_outside);
  order.tier = as_utf8(header_in(call.request.headers, call.format->tier_header));
  order.extent.output.names_tier |= !order.tier.empty();
  errand.bound = cashier_.bound(order);
  errand.has_fees = order.extent.fees != Fees::none || call.format->is_media;
}

}  // namespace runlock::gateway
