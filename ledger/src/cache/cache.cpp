#include "runlock/ledger/cache.hpp"

#include <cmath>
#include <runlock/internal/ledger_internals.hpp>
#include <thread>

#include "cache/lookup.hpp"
#include "cache/serving.hpp"
#include "cache/storing.hpp"
#include "records/clock.hpp"
#include "records/masking.hpp"
#include "runlock/core/scope_exit.hpp"
#include "runlock/internal/gateway_cache.hpp"
#include "runlock/internal/inspect.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/text.hpp"
#include "runs/attribution.hpp"

namespace runlock {
namespace {

void count(CachingRun& run, std::size_t lock, const std::optional<Value>& value,
           const Measurement& measurement) {
  if (value) return run.shared->counters.count_hit(lock, value->cost.value_or(0));
  run.shared->counters.count_miss(lock);
  if (run.preflight.cache != CacheMode::require) return;
  if (run.preflight.replay) {
    const Refusal refusal{"replay", fmt::format("it asked for an answer that run {} did not have",
                                                brief_id(*run.preflight.replay))};
    run.database->write(Durability::power_loss,
                        [&](Connection& c) { run.record_refusal(c, refusal); });
    fail(ErrorCode::cache_miss, "{} (step '{}', model '{}')", refusal.detail,
         printable(measurement.step), printable(measurement.model));
  }
  fail(ErrorCode::cache_miss,
       "the cache has no entry for step '{}', model '{}' and this payload, and the run must not "
       "spend (--cache require); `runlock cache explain` says why it missed",
       printable(measurement.step), printable(measurement.model));
}

[[noreturn]] void fail_circular(const Measurement& measurement) {
  fail(ErrorCode::bad_input,
       "an answer of step '{}' is asked for while it is being computed, by a computation that it "
       "waits for; give the inner call another step or payload",
       printable(measurement.step));
}

/// Trouble with the ledger itself, which must not end a long run.
bool is_ledger_trouble(const Error& error) {
  const ErrorCode code = error.code();
  return code == ErrorCode::io || code == ErrorCode::ledger_busy ||
         code == ErrorCode::ledger_damaged || code == ErrorCode::not_found;
}

}  // namespace

std::optional<Value> Cache::get(const Measurement& measurement) const {
  const auto [lock, slot] = run_->place(measurement);
  std::optional<Value> value;
  try {
    value = serve(*run_, {slot, measurement});
  } catch (const Error& error) {
    if (run_->preflight.cache != CacheMode::require || !is_ledger_trouble(error)) throw;
    fail(ErrorCode::cache_miss, "the run must not spend, and its cache cannot be read: {}",
         error.what());
  }
  count(*run_, lock, value, measurement);
  return value;
}

std::vector<std::optional<Value>> Cache::get_many(
    const std::vector<Measurement>& measurements) const {
  std::vector<std::size_t> locks;
  std::vector<Wanted> wanted;
  for (const Measurement& measurement : measurements) {
    const auto [lock, slot] = run_->place(measurement);
    locks.push_back(lock);
    wanted.emplace_back(slot, measurement);
  }
  std::vector<std::optional<Value>> values;
  while (values.size() < wanted.size()) {
    const std::size_t first = values.size();
    try {
      serve_at_once(*run_, std::span(wanted).subspan(first), values);
    } catch (const Error& error) {
      if (!is_ledger_trouble(error)) throw;
      values.resize(first);
    }
    for (std::size_t i = first; i < values.size(); ++i)
      count(*run_, locks[i], values[i], measurements[i]);
    if (values.size() < wanted.size()) values.push_back(get(measurements[values.size()]));
  }
  return values;
}

bool Cache::put(const Measurement& measurement, const Value& value) const {
  return store(*run_, measurement, value);
}

std::vector<bool> Cache::put_many(const Items& items) const {
  std::vector<CacheEntry> entries = entries_for(*run_, items);
  std::vector<bool> stored;
  run_->database->write(Durability::kill, [&](Connection& c) {
    for (std::size_t i = 0; i < items.size(); ++i)
      stored.push_back(store(c, *run_, items[i].first, entries[i]));
  });
  return stored;
}

std::vector<bool> Cache::put_batch(const BatchChecks& checks, const Items& items) const {
  Findings findings = checks.before;
  if (checks.after) findings.insert(findings.end(), checks.after->begin(), checks.after->end());
  sort_findings(findings);
  const bool passed = checks.after && !first_error(findings);
  std::vector<CacheEntry> entries = entries_for(*run_, items);
  const BatchEvent event{.worker = checks.host,
                         .pass = passed,
                         .passed_before = !first_error(checks.before),
                         .findings = masked_findings(findings),
                         .results = items.size()};
  std::vector<bool> stored;
  run_->database->write(Durability::power_loss, [&](Connection& c) {
    run_->require_open(c);
    for (std::size_t i = 0; i < items.size(); ++i) {
      entries[i].held = !passed;
      stored.push_back(store(c, *run_, items[i].first, entries[i]));
    }
    append_event(c, run_->id, event);
  });
  return stored;
}

GatewayCache::Glance GatewayCache::glance(const Measurement& measurement) const try {
  const auto [lock, slot] = run_->place(measurement);
  Glance found;
  found.value = serve(*run_, {slot, measurement}, &found.must_wait);
  if (found.value) count(*run_, lock, found.value, measurement);
  return found;
} catch (const Error&) {
  return {};
}

void GatewayCache::note_delivery(const Measurement& measurement) const {
  bool must_wait = false;
  serve(*run_, {run_->place(measurement).second, measurement}, &must_wait);
}

void Cache::require_storage() const {
  if (run_->preflight.cache == CacheMode::off) return;
  try {
    run_->database->require_present();
  } catch (const Shortage&) {
    return;
  } catch (const Error& error) {
    fail(ErrorCode::run_state, "nothing more is paid for, because it could not be stored: {}",
         error.what());
  }
  run_->backlog.require_room(*run_);
}

Attempt Cache::attempt(const Measurement& measurement) const {
  return attempt_within(measurement, {});
}

Attempt Cache::attempt_within(const Measurement& measurement,
                              const std::vector<std::int64_t>& claims) const {
  CachingRun& run = *run_;
  const auto placed = run.place(measurement);
  const std::int64_t locator = placed.second.locator();
  Attempt attempt;
  std::optional<Value> value;
  const auto try_lookup = [&] {
    try {
      value = serve(run, {placed.second, measurement});
    } catch (const Error& error) {
      if (run.preflight.cache == CacheMode::require || !is_ledger_trouble(error)) throw;
      attempt.warning_ =
          fmt::format("the cache could not be read, so this is a miss: {}", error.what());
    }
  };
  try_lookup();
  if (!value && run.preflight.cache != CacheMode::off &&
      run.preflight.cache != CacheMode::require) {
    if (!run.shared->claims.claim(locator)) {
      if (claims.empty()) return attempt;
      std::optional<ScopeExit> waiting = run.shared->claims.wait_for(locator, claims);
      if (!waiting) fail_circular(measurement);
      // The wait must end before the run that it is recorded in can go.
      attempt.claim_ = std::make_shared<ScopeExit>(
          [alive = run_, wait = std::make_shared<ScopeExit>(std::move(*waiting))]() mutable {
            wait.reset();
          });
      return attempt;
    }
    attempt.claim_number_ = locator;
    attempt.claim_ = std::make_shared<ScopeExit>(
        [alive = run_, locator] { alive->shared->claims.release(locator); });
    // Whoever had the claim before may have stored the entry since our lookup.
    if (attempt.warning_.empty()) try_lookup();
    if (!value) value = run.backlog.find(measurement);
    if (!value) require_storage();
  }
  count(run, placed.first, value, measurement);
  if (value) {
    attempt.claim_.reset();
    attempt.state_ = Attempt::State::hit;
    attempt.value_ = std::move(*value);
  } else {
    attempt.state_ = Attempt::State::compute;
    attempt.measurement_ = measurement;
    attempt.run_ = run_;
  }
  return attempt;
}

void Attempt::fulfil(Value value) {
  if (state_ != State::compute || !run_) {
    fail(ErrorCode::run_state, "only an attempt to compute can be fulfilled, and once");
  }
  const std::shared_ptr<CachingRun> run = std::exchange(run_, nullptr);
  value_ = std::move(value);
  try {
    if (run->preflight.cache != CacheMode::off && !store(*run, measurement_, value_, is_held_)) {
      // Another write came first. The run must see one value for the key, so that is the answer.
      const Wanted wanted{run->place(measurement_).second, measurement_};
      if (auto first = serve(*run, wanted)) value_ = std::move(*first);
    }
    run->backlog.flush(*run);
    run->database->peek([&](Connection& c) {
      if (attribution_of(c, run->id) != Attribution::invalid) return;
      warning_ = fmt::format("run {} is already invalid, so what it pays for now {} quarantined",
                             brief_id(run->id), run->preflight.locks[0].reuse ? "may be" : "is");
    });
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    const bool may_pass = !is_held_ && ours != nullptr && is_ledger_trouble(*ours);
    if (may_pass) run->backlog.add(measurement_, value_, error.what());
    warning_ = fmt::format("the answer was not stored, and will be paid for again{}: {}",
                           may_pass ? " unless a later try succeeds" : "", error.what());
  }
  claim_.reset();
}

void GatewayCache::hold(Attempt& attempt, Value value) {
  attempt.is_held_ = true;
  attempt.fulfil(std::move(value));
}

Attempt Cache::get_or_compute(const Measurement& measurement,
                              const std::function<Value()>& compute) const {
  using std::chrono::milliseconds;
  std::vector<std::int64_t>& claims = claims_of_thread();
  for (milliseconds pause(1);; pause = std::min(2 * pause, milliseconds(50))) {
    Attempt tried = attempt_within(measurement, claims);
    if (tried.state() == Attempt::State::compute) {
      claims.push_back(tried.claim());
      const ScopeExit afterwards([&] { claims.pop_back(); });
      tried.fulfil(compute());
    }
    if (tried.state() != Attempt::State::wait) return tried;
    std::this_thread::sleep_for(pause);
  }
}

std::vector<std::int64_t>& claims_of_thread() {
  thread_local std::vector<std::int64_t> claims;
  return claims;
}

}  // namespace runlock
