#include <unistd.h>

#include <future>
#include <runlock/gateway/gateway.hpp>
#include <runlock/internal/sha256.hpp>
#include <runlock/internal/text.hpp>

#include "dispatcher.hpp"
#include "upstreams.hpp"

namespace runlock {

struct Gateway::State {
  pid_t owner = ::getpid();
  GatewayOptions options;
  gateway::ProviderKeys keys;
  std::string secret = to_hex(random_bytes(16));
  gateway::Loop server{
      [this](const std::string& error) { accounts.warn("the gateway failed: " + error); }};
  gateway::Loop writer{
      [this](const std::string& error) { accounts.warn("the gateway failed: " + error); }};
  gateway::Accounts accounts;
  gateway::Dispatcher dispatcher;
  gateway::Pending silence;
  bool has_had_request = false;
  bool is_closed = false;
  int port = 0;

  State(const Run& run, GatewayOptions given, std::function<void(std::string)> warn)
      : options(std::move(given)),
        keys(options, run.cache_mode() == CacheMode::require),
        accounts(run, options.upstreams, writer, std::move(warn)),
        dispatcher(run, options, server, writer, accounts, keys) {}

  // Digests are compared, so that the time taken says nothing of the secret.
  [[nodiscard]] bool is_ours(const gateway::Route& route) const {
    return Digest::of(route.secret) == Digest::of(secret);
  }

  void serve(gateway::HttpRequest request, const std::shared_ptr<gateway::Client>& client) {
    const gateway::Route route(request.target);
    if (!is_ours(route)) {
      return gateway::reply_with_error(*client, route.upstream, route.path, 404,
                                       "this is not the address of the run; use $RUNLOCK_GATEWAY");
    }
    has_had_request = true;
    dispatcher.serve(std::move(request), client);
  }

  void warn_of_silence(std::string_view when) {
    // A cached function that is served has no request to make.
    if (has_had_request || accounts.run().has_been_served()) return;
    accounts.warn(fmt::format(
        "no request has come to the gateway {}. A client with a cache of its own, or with a URL "
        "in its code or options, goes round it and is neither cached nor limited",
        when));
  }

  /// Runs a task on a loop's thread, after those that are there already, and waits for it.
  static void on(gateway::Loop& loop, std::function<void()> task) {
    const auto job = std::make_shared<std::packaged_task<void()>>(std::move(task));
    const std::future<void> done = job->get_future();
    loop.post([job] { (*job)(); });
    done.wait();
  }
};

Gateway::Gateway(const Run& run, GatewayOptions options, std::function<void(std::string)> warn)
    : state_(std::make_unique<State>(run, std::move(options), std::move(warn))) {
  State& state = *state_;
  state.port = state.server.listen(
      state.options.address, {[&state](gateway::HttpRequest&& request, const auto& client) {
                                state.serve(std::move(request), client);
                              },
                              [&state](std::string_view target, int status, std::string_view why,
                                       gateway::Client& client) {
                                const gateway::Route route(target);
                                if (state.is_ours(route))
                                  state.accounts.refuse({"limit", std::string(why)});
                                gateway::reply_with_error(client, route.upstream, route.path,
                                                          status, why);
                              }});
  state.server.post([&state] {
    state.silence = state.server.after(std::chrono::seconds(30),
                                       [&state] { state.warn_of_silence("in 30 s"); });
  });
}

Gateway::~Gateway() {
  // A forked child has none of the threads, and must leave the sockets to its parent.
  if (state_->owner != ::getpid()) {
    static_cast<void>(state_.release());
    return;
  }
  close([] { return true; });
}

std::string Gateway::url(std::string_view unit) const {
  const std::string suffix = unit.empty() ? "" : '.' + Digest::of(unit).hex().substr(0, 24);
  return fmt::format("http://{}:{}/{}{}", state_->options.address, state_->port, state_->secret,
                     suffix);
}

const Upstreams& Gateway::upstreams() const { return state_->options.upstreams; }

std::map<std::string, std::string> Gateway::environment(std::string_view unit) const {
  auto variables = gateway::variables_for(url(unit), upstreams());
  variables.insert(state_->keys.stand_ins().begin(), state_->keys.stand_ins().end());
  return variables;
}

GatewayTally Gateway::tally() const { return state_->accounts.tally(); }

void Gateway::record_calls() const { state_->accounts.record_calls(); }

void Gateway::close(const std::function<bool()>& must_hurry) {
  using Clock = std::chrono::steady_clock;
  State& state = *state_;
  if (std::exchange(state.is_closed, true)) return;
  State::on(state.server, [&] { state.dispatcher.close(); });
  const Clock::time_point start = Clock::now();
  while (state.dispatcher.under_way() > 0 && Clock::now() < start + std::chrono::seconds(60) &&
         !must_hurry()) {
    if (Clock::now() > start + std::chrono::seconds(3)) {
      state.accounts.warn(
          "waiting up to 60 s for answers that are being paid for; Ctrl-C gives them up");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  State::on(state.server, [&] { state.dispatcher.give_up(); });
  // What has landed is stored and then delivered.
  State::on(state.writer, [] {});
  State::on(state.server, [&] {
    state.warn_of_silence("in this run");
    state.accounts.warn_of_unobserved_models();
    state.accounts.record_doubts(state.dispatcher.unanswered());
  });
  state.server.stop();
  state.writer.stop();
  record_calls();
}

}  // namespace runlock
