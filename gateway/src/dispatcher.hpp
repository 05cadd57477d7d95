#pragma once

#include <atomic>
#include <deque>

#include "accounts.hpp"
#include "budget.hpp"
#include "flight.hpp"
#include "prices.hpp"
#include "samples.hpp"

namespace runlock::gateway {

/// Decides what becomes of each call: served, paid for, passed through, held back or refused. It
/// lives on the server's thread, and leaves whatever may wait for the ledger to the writer's.
class Dispatcher {
 public:
  Dispatcher(const Run& run, const GatewayOptions& options, Loop& server, Loop& writer,
             Accounts& accounts);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  void serve(HttpRequest request, const std::shared_ptr<Client>& client);
  /// Lets no further call start.
  void close();
  /// Ends the calls that are still under way.
  void give_up();
  /// Any thread may ask.
  [[nodiscard]] std::size_t under_way() const { return under_way_; }

 private:
  /// A request and a replicate.
  using Sample = std::pair<Digest, std::int64_t>;

  void admit(Call call, const std::shared_ptr<Client>& client);
  void keep_rejection(const Flight& flight, const Landing& landing);
  void answer(Call call, const Waiter& waiter);
  void serve_stored(Call call, const Waiter& waiter, const Value& value);
  void forward(Call call, const Waiter& waiter, bool may_store);
  void refuse(const Call& call, const Waiter& waiter, const Refusal& refusal);
  void guarded(const Call& call, const Waiter& waiter, const std::function<void()>& work);
  [[nodiscard]] std::optional<Refusal> reason_to_refuse(const Flight& flight) const;
  void start_those_that_may();
  /// Returns the cost, if the answer says what it used.
  std::optional<double> settle(const Flight& flight, const Landing& landing);
  void on_landing(Flight& flight, const Landing& landing);
  void retire(Flight& flight);

  Cache cache_;
  CacheMode mode_;
  bool is_replay_;
  /// By request: how often it has been rejected.
  std::map<Digest, std::int64_t> rejections_;
  /// By request: the calls that wait to learn whether a stream that was left keeps its sample.
  std::multimap<Digest, std::pair<Call, std::shared_ptr<Client>>> deferred_;
  const GatewayOptions& options_;
  Loop& server_;
  Loop& writer_;
  Accounts& accounts_;
  CallReader reader_;
  Prices prices_;
  Budget budget_;
  Samples samples_;
  Outbound outbound_;
  std::set<std::shared_ptr<Flight>> flights_;
  /// Those that have landed, while their exchanges may still be ending.
  std::deque<std::weak_ptr<Flight>> retired_;
  std::map<Sample, Flight*> by_sample_;
  std::deque<std::shared_ptr<Flight>> held_back_;
  std::atomic<std::size_t> under_way_ = 0;
  bool is_closed_ = false;
};

}  // namespace runlock::gateway
