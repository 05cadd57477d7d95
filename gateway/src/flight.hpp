#pragma once

#include <list>

#include "call.hpp"
#include "formats/answer_reader.hpp"
#include "http/outbound.hpp"

namespace runlock::gateway {

/// A client that wants an answer.
struct Waiter {
  std::shared_ptr<Client> client;
  /// Frees its replicate, if it does not get that answer. `failure` says what went wrong, and is
  /// empty if the request is not to count as unanswered.
  std::function<void(std::string_view failure)> give_back;

  /// What to call when its client leaves before the reply is written.
  [[nodiscard]] std::function<void()> on_leaving() const {
    return [give = give_back] { give("its client left before the answer came"); };
  }
};

void reply_with_error(Client& client, std::string_view upstream, std::string_view path, int status,
                      std::string_view why);

/// How a call to a provider ended.
struct Landing {
  /// Whether the provider may have charged for it.
  bool may_be_billed = false;
  /// Null unless the reply was a success at a known endpoint.
  const AnswerReader* reader = nullptr;
  /// Whether that was a complete answer.
  bool is_whole = false;
  std::string content_type;
  /// For an error that the provider lays on the request itself.
  Blame blame = Blame::other;
  int status = 0;
  std::string_view error;
};

/// One call to a provider, and the clients that are waiting for it. They get a stream as it comes,
/// except for its last piece. That, and a plain answer, are kept back until deliver().
class Flight : public std::enable_shared_from_this<Flight> {
 public:
  /// `on_landing` is called once, also if the flight never starts. For a whole answer it must see
  /// to it that deliver() is called.
  Flight(Loop& loop, Call asked, bool to_be_stored,
         std::function<void(Flight&, const Landing&)> on_landing);

  void join(Waiter waiter);
  void start(Outbound& outbound);
  /// Ends it now, with an error for any client that has had nothing yet.
  void fail(int status, std::string_view why, bool is_refusal = false);
  /// `beforehand` is called if any client is there to have the answer, or has had some of it.
  void deliver(const std::function<void()>& beforehand);

  /// Ends the exchange, which may outlast the answer.
  void let_go();

  [[nodiscard]] bool has_started() const { return has_started_; }
  [[nodiscard]] bool has_landed() const { return has_landed_; }
  /// Whether a client and then its retry have both waited for it in vain.
  [[nodiscard]] bool seems_hung() const {
    return given_up_ >= 2 && waiters_.empty() && !has_landed_;
  }

  /// Whether its clients have all left it in mid-stream, so that its sample may yet be lost.
  [[nodiscard]] bool is_left_midway() const {
    return !left_midway_.empty() && waiters_.empty() && !has_landed_;
  }

  Call call;
  /// The right to store its answer; absent for a call that is passed through.
  std::optional<Attempt> attempt;
  bool rests_on_outside = false;
  bool is_joinable = true;
  /// The most that it can cost; absent if it has no price.
  std::optional<double> bound;

 private:
  void take_head(int status, Headers headers);
  bool take_body(std::string_view piece);
  void take_end(const std::string& failure, bool was_sent);
  void take_error();
  void on_leave(const Client* client);
  void land(bool is_whole);
  void for_each_client(const std::function<void(Client&)>& act);
  /// For clients that get something other than the answer.
  void dismiss(std::string_view failure, const std::function<void(Client&)>& act);

  Loop& loop_;
  bool is_stored_;
  std::function<void(Flight&, const Landing&)> on_landing_;
  std::list<Waiter> waiters_;
  Pending exchange_;
  Pending grace_;
  int status_ = 0;
  Headers headers_;
  std::optional<AnswerReader> reader_;
  /// How much of the reader's body the clients have been sent.
  std::size_t sent_ = 0;
  /// How many clients left before any of the answer, and those that left after some.
  int given_up_ = 0;
  std::vector<Waiter> left_midway_;
  std::chrono::steady_clock::time_point last_piece_;
  /// The start of an error's body, and what it blames.
  std::string error_;
  Blame blame_ = Blame::other;
  bool has_started_ = false;
  bool has_begun_reply_ = false;
  bool may_be_billed_ = false;
  bool has_landed_ = false;
};

}  // namespace runlock::gateway
