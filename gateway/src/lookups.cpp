// The dispatcher's way from a request to a hit, a refusal, or the errand that a miss needs.
#include <runlock/internal/python_json.hpp>
#include <runlock/internal/text.hpp>

#include "dispatcher.hpp"
#include "stored_answer.hpp"

namespace runlock::gateway {
namespace {

/// No token is shorter than a byte, and a provider adds some of its own, as to describe tools. An
/// image is counted by its pixels, of which a few bytes can hold many.
double most_input_tokens(const std::string& body) {
  double images = 0;
  for (const std::string_view mark : {"data:image", "\"image/"}) {
    for (auto at = body.find(mark); at != std::string::npos; at = body.find(mark, at + 1)) ++images;
  }
  const double overhead = body.find("\"tools\"") == std::string::npos ? 0 : 1000;
  return static_cast<double>(body.size()) + overhead + 50'000 * images;
}

}  // namespace

void Dispatcher::carry_out(const command::LookUp& order) {
  Caller& caller = callers_.at(order.client);
  caller.ticket = order.ticket;
  if (!order.ticket.question.request) return after_lookup(order.client, std::nullopt);
  Measurement& wanted = caller.call.measurement;
  wanted.replicate = order.ticket.replicate;
  GatewayCache::Glance found = cache_.glance(wanted);
  if (found.must_wait) return look_up_on_writer(order.client, wanted);
  if (is_replay_ && !found.value) {
    const Measurement rejection =
        caller.call.place_of_rejection(rejections_[*order.ticket.question.request]++);
    found = cache_.glance(rejection);
    if (found.must_wait) return look_up_on_writer(order.client, rejection);
  }
  after_lookup(order.client, found.value);
}

// Before a run is first served by another, that is written to the ledger, which may take a while.
void Dispatcher::look_up_on_writer(ClientId id, const Measurement& wanted) {
  writer_.post([this, id, wanted] {
    std::optional<Value> found;
    try {
      found = cache_.get(wanted);
      accounts_.warn(cache_.advice_on_resuming());
    } catch (const Error& error) {
      accounts_.warn(fmt::format("the cache could not be read: {}", error.what()));
    }
    server_.post([this, id, found = std::move(found)] {
      if (callers_.contains(id)) after_lookup(id, found);
    });
  });
}

void Dispatcher::after_lookup(ClientId id, const std::optional<Value>& value) {
  Caller& caller = callers_.at(id);
  try {
    if (value && serve_stored(id, *value)) return;
    prepare_errand(id, !value && caller.call.format != nullptr);
    // Another process of the run may have stored the answer since the lookup.
    if (caller.attempt && caller.attempt->state() == Attempt::State::hit) {
      if (serve_stored(id, Value(caller.attempt->value()))) return;
      prepare_errand(id, false);
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::bad_input) return refuse(id, {"unreadable", error.what()});
    if (mode_ != CacheMode::require) return refuse(id, {"ledger", error.what()});
    accounts_.warn(
        "an answer is found only with the --upstream-id, --ignore-field and "
        "--cache-outside-state of the run that paid for it");
    return refuse(id, {"require", "the cache lacks an answer, and the run must not spend"});
  }
  carry_out(scheduler_.miss(id, caller.errand));
}

void Dispatcher::refuse(ClientId id, const Refusal& refusal) {
  const Caller caller = std::move(callers_.extract(id).mapped());
  accounts_.refuse(refusal);
  scheduler_.dismiss(id, false);
  reply_with_error(*caller.client, caller.call.upstream, caller.call.path, 400, refusal.detail);
}

bool Dispatcher::serve_stored(ClientId id, const Value& value) {
  const StoredAnswer stored = StoredAnswer::from(value.bytes);
  if (stored.rests_on_outside && !options_.caches_outside_state) return false;
  const auto node = callers_.extract(id);
  const Caller& caller = node.mapped();
  const Call& call = caller.call;
  const bool is_rejection = stored.status != 200;
  scheduler_.dismiss(id, !is_rejection);
  if (is_rejection) {
    accounts_.note_rejection(call, Blame::content);
  } else {
    if (!call.format->is_free && !accounts_.accept_model(call, stored.model))
      scheduler_.bar_model(call.measurement.model);
    accounts_.count([&](GatewayTally& tally) {
      ++tally.served;
      tally.saved += value.cost.value_or(0);
    });
    if (!AnswerReader(*call.format, stored.content_type).is_streamed())
      watch_for_loss(*caller.client, caller.ticket);
  }
  caller.client->reply(stored.status,
                       {{"content-type", stored.content_type}, {"x-runlock-cache", "hit"}},
                       stored.body);
  return true;
}

void Dispatcher::prepare_errand(ClientId id, bool may_store) {
  Caller& caller = callers_.at(id);
  const Call& call = caller.call;
  Errand& errand = caller.errand;
  errand = {.model = call.measurement.model, .may_cost = call.may_cost()};
  caller.attempt.reset();
  const Json body = call.format == nullptr || !call.format->has_json_body
                        ? Json()
                        : parse_python_json(call.request.body, "a body");
  caller.rests_on_outside = call.format != nullptr && call.format->rests_on_outside(body);
  if (may_store && (!caller.rests_on_outside || options_.caches_outside_state)) {
    caller.attempt = cache_.attempt(call.measurement);
    accounts_.warn(caller.attempt->warning());
  } else if (mode_ == CacheMode::require) {
    fail(ErrorCode::cache_miss, "it cannot be served");
  } else if (call.format == nullptr) {
    errand.pass_reason = PassReason::unknown_endpoint;
    return;
  } else {
    errand.pass_reason = PassReason::outside_state;
    accounts_.warn(
        "a request rests on outside state, such as a hosted tool or a URL, so it is paid "
        "for each time; --cache-outside-state stores such answers too");
  }
  const Price* price = prices_.find(call.upstream, call.measurement.model);
  if (price == nullptr) return;
  errand.bound = price->bound(
      caller.rests_on_outside ? std::nullopt : std::optional(most_input_tokens(call.request.body)),
      call.format->bound(body));
}

}  // namespace runlock::gateway
