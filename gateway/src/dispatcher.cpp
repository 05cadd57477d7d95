#include "dispatcher.hpp"

#include <runlock/internal/text.hpp>

#include "runlock/internal/python_json.hpp"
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

Dispatcher::Dispatcher(const Run& run, const GatewayOptions& options, Loop& server, Loop& writer,
                       Accounts& accounts)
    : cache_(run.cache()),
      mode_(run.cache_mode()),
      is_replay_(run.is_replay()),
      options_(options),
      server_(server),
      writer_(writer),
      accounts_(accounts),
      reader_(run, options),
      prices_(options.prices),
      budget_(options.max_calls, options.max_cost),
      outbound_(server) {
  for (const Measurement& delivered : cache_.resumed_deliveries()) {
    samples_.take(Samples::identity_of(delivered), delivered.replicate);
  }
}

// Exchanges must end before libcurl does.
Dispatcher::~Dispatcher() {
  retired_.insert(retired_.end(), flights_.begin(), flights_.end());
  for (const std::weak_ptr<Flight>& flight : retired_) {
    if (const auto alive = flight.lock()) alive->let_go();
  }
}

void Dispatcher::serve(HttpRequest request, const std::shared_ptr<Client>& client) {
  const std::string target = request.target;
  Call call;
  try {
    call = reader_.read(std::move(request));
  } catch (const Error& error) {
    const std::string_view why = error.what();
    accounts_.refuse({"unreadable", std::string(why.substr(0, why.find(" at '")))});
    return reply_with_error(*client, Route(target).upstream, Route(target).path, 400, error.what());
  }
  if (call.format != nullptr) {
    call.measurement.accepts = [this, asked = call.measurement.model,
                                is_free = call.format->is_free](std::string_view value) {
      return is_free || !accounts_.pins(asked) ||
             accounts_.is_as_declared(asked, StoredAnswer::from(value).model);
    };
  }
  admit(std::move(call), client);
}

void Dispatcher::admit(Call call, const std::shared_ptr<Client>& client) {
  const Digest identity = Samples::identity_of(call.measurement);
  for (auto flight = by_sample_.lower_bound({identity, 0});
       flight != by_sample_.end() && flight->first.first == identity; ++flight) {
    if (!flight->second->is_left_midway()) continue;
    deferred_.emplace(identity, std::pair(std::move(call), client));
    client->on_leave = [this, left = client.get()] {
      std::erase_if(deferred_, [&](const auto& one) { return one.second.second.get() == left; });
    };
    return;
  }
  const std::optional<Digest> retried =
      call.may_cost() ? std::optional(call.identity_for_retries()) : std::nullopt;
  if (retried) accounts_.note_arrival(*retried);
  std::int64_t& replicate = call.measurement.replicate;
  const bool has_sample = call.format != nullptr;
  if (has_sample)
    replicate =
        samples_.take(identity, call.has_replicate ? std::optional(replicate) : std::nullopt);
  const Waiter waiter{client, [this, identity, retried, has_sample, taken = replicate,
                               is_due = std::make_shared<bool>(true)](std::string_view failure) {
                        if (!std::exchange(*is_due, false)) return;
                        if (has_sample) samples_.give_back(identity, taken);
                        if (retried && !failure.empty()) accounts_.note_failure(*retried, failure);
                      }};
  if (has_sample) return answer(std::move(call), waiter);
  guarded(call, waiter, [&] { forward(call, waiter, false); });
}

void Dispatcher::keep_rejection(const Flight& flight, const Landing& landing) {
  accounts_.note_rejection(flight.call, landing.blame);
  if (!flight.attempt) return;
  const StoredAnswer stored{landing.content_type, false,         "",
                            std::nullopt,         landing.error, landing.status};
  const std::int64_t number = rejections_[Samples::identity_of(flight.call.measurement)]++;
  writer_.post([this, place = flight.call.place_of_rejection(number),
                value = Value{stored.bytes(flight.call.credentials())}] {
    try {
      // If an earlier run has stored the same rejection, this one is listed as served by that.
      if (!cache_.put(place, value) && mode_ != CacheMode::off)
        static_cast<void>(cache_.get(place));
    } catch (const Error& error) {
      accounts_.warn(fmt::format("a rejection was not stored: {}", error.what()));
    }
  });
}

/// Turns an error of the ledger into a reply.
void Dispatcher::guarded(const Call& call, const Waiter& waiter,
                         const std::function<void()>& work) {
  const Call kept{{}, call.upstream, call.path};
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::bad_input) {
      const std::string_view why = error.what();
      return refuse(kept, waiter, {"unreadable", std::string(why.substr(0, why.find(" at '")))});
    }
    if (mode_ == CacheMode::require) {
      accounts_.warn(
          "an answer is found only with the --upstream-id, --ignore-field and "
          "--cache-outside-state of the run that paid for it");
    }
    refuse(kept, waiter,
           mode_ == CacheMode::require
               ? Refusal{"require", "the cache lacks an answer, and the run must not spend"}
               : Refusal{"ledger", error.what()});
  }
}

void Dispatcher::refuse(const Call& call, const Waiter& waiter, const Refusal& refusal) {
  accounts_.refuse(refusal);
  waiter.give_back("");
  reply_with_error(*waiter.client, call.upstream, call.path, 400, refusal.detail);
}

void Dispatcher::answer(Call call, const Waiter& waiter) {
  const auto under_way =
      by_sample_.find({Samples::identity_of(call.measurement), call.measurement.replicate});
  if (under_way != by_sample_.end() && under_way->second->is_joinable) {
    Flight& flight = *under_way->second;
    if (!flight.seems_hung()) return flight.join(waiter);
    flight.fail(499, "its clients left");
  }
  bool must_wait = false;
  std::optional<Value> value;
  try {
    value = cache_.get_at_once(call.measurement, must_wait);
    if (is_replay_ && !value && !must_wait) {
      const Digest identity = Samples::identity_of(call.measurement);
      Measurement rejection = call.place_of_rejection(rejections_[identity]++);
      value = cache_.get_at_once(rejection, must_wait);
      if (must_wait) call.measurement = std::move(rejection);
    }
  } catch (const Error&) {
    must_wait = false;  // The attempt that follows meets the same, and knows what to make of it.
  }
  if (!must_wait) {
    return guarded(call, waiter, [&] {
      value ? serve_stored(std::move(call), waiter, *value)
            : forward(std::move(call), waiter, true);
    });
  }
  // Before a run is first served by another, that is written to the ledger.
  auto waiting = std::make_shared<std::pair<Call, Waiter>>(std::move(call), waiter);
  waiter.client->on_leave = waiter.on_leaving();
  writer_.post([this, waiting = std::move(waiting)]() mutable {
    std::optional<Value> found;
    try {
      found = cache_.get(waiting->first.measurement);
      accounts_.warn(cache_.advice_on_resuming());
    } catch (const Error& error) {
      accounts_.warn(fmt::format("the cache could not be read: {}", error.what()));
    }
    // Only the server's thread may drop a client, so this one keeps no hold of it.
    server_.post([this, waiting = std::move(waiting), found = std::move(found)] {
      Call& waited = waiting->first;
      guarded(waited, waiting->second, [&] {
        found ? serve_stored(std::move(waited), waiting->second, *found)
              : forward(std::move(waited), waiting->second, true);
      });
    });
  });
}

void Dispatcher::serve_stored(Call call, const Waiter& waiter, const Value& value) {
  const StoredAnswer stored = StoredAnswer::from(value.bytes);
  if (stored.rests_on_outside && !options_.caches_outside_state) {
    return forward(std::move(call), waiter, false);
  }
  if (stored.status != 200) {
    accounts_.note_rejection(call, Blame::content);
    waiter.give_back("");
    return waiter.client->reply(stored.status,
                                {{"content-type", stored.content_type}, {"x-runlock-cache", "hit"}},
                                stored.body);
  }
  if (!call.format->is_free) accounts_.accept_model(call, stored.model);
  accounts_.count([&](GatewayTally& tally) {
    ++tally.served;
    tally.saved += value.cost.value_or(0);
  });
  const Headers headers{{"content-type", stored.content_type}, {"x-runlock-cache", "hit"}};
  Client& client = *waiter.client;
  const bool is_streamed = AnswerReader(*call.format, stored.content_type, false).is_streamed();
  client.on_leave = is_streamed ? nullptr : waiter.on_leaving();
  client.reply(200, headers, stored.body);
}

void Dispatcher::forward(Call call, const Waiter& waiter, bool may_store) {
  if (is_closed_) fail(ErrorCode::bad_input, "the run is closing");
  Json body;
  if (call.format != nullptr) body = parse_python_json(call.request.body, "the request's body");
  const bool rests_on_outside = call.format != nullptr && call.format->rests_on_outside(body);
  std::optional<Attempt> attempt;
  if (may_store && (!rests_on_outside || options_.caches_outside_state)) {
    attempt = cache_.attempt(call.measurement);
    accounts_.warn(attempt->warning());
    if (attempt->state() == Attempt::State::hit)
      return serve_stored(std::move(call), waiter, attempt->value());
    // Another flight has the sample, and is delivering an error. This one's answer can still be
    // put.
    if (attempt->state() == Attempt::State::wait) attempt = Attempt();
  } else if (mode_ == CacheMode::require) {
    fail(ErrorCode::cache_miss, "it cannot be served");
  } else if (rests_on_outside) {
    accounts_.warn(
        "a request rests on outside state, such as a hosted tool or a URL, so it is paid "
        "for each time; --cache-outside-state stores such answers too");
  }
  const Price* price =
      call.format == nullptr ? nullptr : prices_.find(call.upstream, call.measurement.model);
  std::optional<double> bound;
  if (price != nullptr) {
    bound = price->bound(
        rests_on_outside ? std::nullopt : std::optional(most_input_tokens(call.request.body)),
        call.format->bound(body));
  }
  const Sample sample{Samples::identity_of(call.measurement), call.measurement.replicate};
  const auto flight =
      std::make_shared<Flight>(server_, std::move(call), attempt.has_value(),
                               [this](Flight& f, const Landing& l) { on_landing(f, l); });
  if (attempt) by_sample_[sample] = flight.get();
  flight->attempt = std::move(attempt);
  flight->rests_on_outside = rests_on_outside;
  flight->bound = bound;
  flight->join(waiter);
  flights_.insert(flight);
  under_way_ = flights_.size();
  if (!flight->call.may_cost()) return flight->start(outbound_);
  held_back_.push_back(flight);
  start_those_that_may();
}

void Dispatcher::on_landing(Flight& flight, const Landing& landing) {
  const std::optional<double> cost = flight.has_started() ? settle(flight, landing) : std::nullopt;
  if (landing.blame != Blame::other) keep_rejection(flight, landing);
  if (landing.reader == nullptr) return retire(flight);
  const Answer& answer = landing.reader->answer();
  // A client may use the part of a stream that it had, so who wrote that counts too.
  const bool is_as_declared = flight.call.format->is_free ||
                              (!landing.is_whole && answer.model.empty()) ||
                              accounts_.accept_model(flight.call, answer.model);
  if (!landing.is_whole) {
    if (landing.reader->is_unreadable() && flight.attempt) {
      accounts_.warn(
          fmt::format("an answer of {} is not JSON, so it was not stored", flight.call.upstream));
    }
    return retire(flight);
  }
  if (!flight.attempt) {
    flight.deliver([] {});
    return retire(flight);
  }
  const StoredAnswer stored{landing.content_type, flight.rests_on_outside, answer.model,
                            answer.tokens, landing.reader->body()};
  // The server's thread keeps the flight, and leaves its attempt alone, until this comes back.
  writer_.post([this, &flight, is_as_declared,
                value = Value{stored.bytes(flight.call.credentials()), false, cost}]() mutable {
    Attempt& attempt = *flight.attempt;
    const Measurement missed = flight.call.measurement;
    try {
      if (attempt.state() == Attempt::State::compute) {
        is_as_declared ? attempt.fulfil(std::move(value)) : attempt.hold(std::move(value));
      } else if (is_as_declared) {
        cache_.put(flight.call.measurement, value);
      }
      accounts_.warn(attempt.warning());
    } catch (const std::exception& error) {
      accounts_.warn(fmt::format("an answer was not stored: {}", error.what()));
    }
    server_.post([this, &flight] {
      flight.deliver([&] {
        try {
          cache_.note_delivery(flight.call.measurement);
        } catch (const Error& error) {
          accounts_.warn(fmt::format("a delivery was not listed: {}", error.what()));
        }
      });
      retire(flight);
    });
    accounts_.warn(cache_.advice_on_miss(missed));
  });
}

void Dispatcher::retire(Flight& flight) {
  const Measurement& measurement = flight.call.measurement;
  const auto listed = by_sample_.find({Samples::identity_of(measurement), measurement.replicate});
  if (listed != by_sample_.end() && listed->second == &flight) by_sample_.erase(listed);
  flight.attempt.reset();
  if (const Digest identity = Samples::identity_of(measurement); deferred_.contains(identity)) {
    server_.post([this, identity] {
      std::vector<std::pair<Call, std::shared_ptr<Client>>> waiting;
      while (auto one = deferred_.extract(identity)) waiting.push_back(std::move(one.mapped()));
      for (auto& [call, client] : waiting) {
        client->on_leave = nullptr;
        admit(std::move(call), client);
      }
    });
  }
  while (!retired_.empty() && retired_.front().expired()) retired_.pop_front();
  retired_.push_back(flight.weak_from_this());
  // It is dropped later, since this may be inside one of its own calls.
  server_.post([kept = flight.shared_from_this()] {});
  flights_.erase(flight.shared_from_this());
  under_way_ = flights_.size();
}

void Dispatcher::close() {
  is_closed_ = true;
  for (const auto& flight : std::exchange(held_back_, {})) flight->fail(400, "the run is closing");
}

void Dispatcher::give_up() {
  std::size_t count = 0;
  for (const auto& flight : std::set(flights_)) {
    if (!flight->has_landed()) ++count;
    flight->fail(400, "the run has closed");
  }
  if (count == 0) return;
  accounts_.warn(fmt::format("the gateway gave up on {} that the provider had not finished",
                             count_of(count, "call")));
}

}  // namespace runlock::gateway
