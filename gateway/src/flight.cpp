#include "flight.hpp"

#include <algorithm>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/text.hpp>

#include "runlock/internal/python_json.hpp"

namespace runlock::gateway {

constexpr std::chrono::seconds grace_of_a_stream(2);
/// A client that leaves on purpose does so as a piece comes. After this much silence, it timed out.
constexpr std::chrono::milliseconds silence_of_a_stall(900);

void reply_with_error(Client& client, std::string_view upstream, std::string_view path, int status,
                      std::string_view why) {
  Headers headers{{"content-type", "application/json"}};
  if (status < 500) headers.emplace_back("x-should-retry", "false");
  client.reply(status, headers,
               error_body(upstream, path, status, "runlock's gateway: " + as_utf8(why)));
}

Flight::Flight(Loop& loop, Call asked, bool to_be_stored,
               std::function<void(Flight&, const Landing&)> on_landing)
    : call(std::move(asked)),
      loop_(loop),
      is_stored_(to_be_stored),
      on_landing_(std::move(on_landing)) {}

void Flight::for_each_client(const std::function<void(Client&)>& act) {
  for (const Waiter& waiter : waiters_) act(*waiter.client);
}

void Flight::dismiss(std::string_view failure, const std::function<void(Client&)>& act) {
  for (const Waiter& waiter : std::exchange(waiters_, {})) {
    waiter.client->on_leave = nullptr;
    waiter.give_back(failure);
    act(*waiter.client);
  }
  for (const Waiter& waiter : std::exchange(left_midway_, {})) waiter.give_back("");
}

void Flight::join(Waiter waiter) {
  Client& client = *waiters_.emplace_back(std::move(waiter)).client;
  client.on_leave = [flight = weak_from_this(), which = &client] {
    if (const auto alive = flight.lock()) alive->on_leave(which);
  };
  if (!has_landed_) grace_.reset();
  if (!has_begun_reply_) return;
  client.begin(status_, headers_);
  if (reader_) client.send(std::string_view(reader_->body()).substr(0, sent_));
}

void Flight::on_leave(const Client* client) {
  const auto waiter =
      std::ranges::find(waiters_, client, [](const Waiter& w) { return w.client.get(); });
  if (waiter == waiters_.end()) return;
  // A client that leaves a stream may have read all that it wanted. It has had its sample, and the
  // next request is for another.
  const bool has_stalled =
      sent_ > 0 && std::chrono::steady_clock::now() - last_piece_ > silence_of_a_stall;
  if (reader_ && reader_->answer().has_failed) {
    waiter->give_back("its stream ended in an error");
  } else if (has_stalled && !has_landed_) {
    waiter->give_back("its stream stalled");
  } else if (sent_ > 0 || (!reader_ && has_begun_reply_ && status_ < 300)) {
    left_midway_.push_back({nullptr, waiter->give_back});
  } else {
    ++given_up_;
    waiter->on_leaving()();
  }
  waiters_.erase(waiter);
  if (!waiters_.empty() || has_landed_) return;
  if (!has_started_ || !is_stored_ || has_stalled || (reader_ && reader_->answer().has_failed))
    return fail(499, "its client left");
  if (has_begun_reply_)
    grace_ = loop_.after(grace_of_a_stream, [this] { fail(499, "its client left"); });
}

void Flight::start(Outbound& outbound) {
  has_started_ = may_be_billed_ = true;
  HttpRequest request{call.request.method, call.request.target, call.request.headers,
                      std::move(call.request.body)};
  exchange_ = outbound.send(
      std::move(request),
      {[this](int status, Headers headers) { take_head(status, std::move(headers)); },
       [this](std::string_view piece) { return take_body(piece); },
       [this](const std::string& failure, bool was_sent) { take_end(failure, was_sent); }});
}

void Flight::take_head(int status, Headers headers) {
  status_ = status;
  headers_ = std::move(headers);
  std::erase_if(headers_, [](const auto& header) { return header.first == "x-runlock-cache"; });
  headers_.emplace_back("x-runlock-cache", is_stored_ ? "miss" : "pass");
  // A proxy that gives up waiting does not stop the model behind it.
  may_be_billed_ = status < 300 || status == 504 || status == 524;
  if (status == 200 && call.format != nullptr) {
    reader_.emplace(*call.format, header_in(headers_, "content-type"),
                    call.path.ends_with(":streamGenerateContent"));
  }
  // A client must not hear of an error before the gateway knows what it blames.
  if ((reader_ && !reader_->is_streamed()) || status >= 400) {
    is_joinable = is_joinable && status < 400;
    return;
  }
  has_begun_reply_ = true;
  for_each_client([this](Client& client) { client.begin(status_, headers_); });
  // Nobody can join an error half way through, and those who come later should try afresh.
  if (!reader_ && is_stored_) is_joinable = false;
  if (waiters_.empty())
    grace_ = loop_.after(grace_of_a_stream, [this] { fail(499, "its client left"); });
}

bool Flight::take_body(std::string_view piece) {
  if (has_landed_) return true;
  last_piece_ = std::chrono::steady_clock::now();
  if (status_ >= 400) {
    if (error_.size() > limits::payload_bytes) fail_too_large("the error", limits::payload_bytes);
    error_ += piece;
    return true;
  }
  if (!reader_) {
    const auto is_slow = [](const Waiter& w) { return w.client->backlog() > 4 * limits::mebibyte; };
    if (std::ranges::any_of(waiters_, is_slow)) return false;
    for_each_client([&](Client& client) { client.send(piece); });
    return true;
  }
  if (reader_->body().size() + piece.size() > limits::value_bytes) {
    fail_too_large("the answer", limits::value_bytes);
  }
  reader_->feed(piece);
  if (reader_->is_terminated() && !reader_->answer().has_failed && !reader_->is_unreadable()) {
    // The client will not wait for the connection to end, so neither does this. The exchange may
    // still end by itself, which keeps the connection for another call.
    grace_ = loop_.after(grace_of_a_stream, [self = shared_from_this()] { self->let_go(); });
    land(true);
  } else if (!reader_->may_be_whole() || (has_begun_reply_ && reader_->answer().has_failed)) {
    const std::string_view unsent = std::string_view(reader_->body()).substr(sent_);
    sent_ += unsent.size();
    for_each_client([&](Client& client) { client.send(unsent); });
  }
  return true;
}

void Flight::let_go() {
  exchange_.reset();
  grace_.reset();
}

void Flight::take_end(const std::string& failure, bool was_sent) {
  const std::shared_ptr<Flight> self = shared_from_this();
  let_go();
  if (has_landed_) return;
  may_be_billed_ = may_be_billed_ && was_sent;
  if (!failure.empty())
    return fail(502, fmt::format("the call to {} failed: {}", call.upstream, failure));
  if (status_ >= 400) return take_error();
  if (!reader_) {
    dismiss(call.format == nullptr || status_ < 300 ? "" : "it was redirected",
            [](Client& client) { client.end(); });
    return land(false);
  }
  reader_->end();
  const Answer& answer = reader_->answer();
  if (answer.is_complete && !answer.has_failed && !reader_->is_unreadable()) return land(true);
  // A plain reply of a shape that is not known, such as a job that was queued, is no failure.
  const bool is_odd = !reader_->is_streamed() && !answer.has_failed && !reader_->is_unreadable();
  dismiss(is_odd              ? ""
          : answer.has_failed ? "its answer was an error"
                              : "its answer was cut short",
          [&](Client& client) {
            if (!has_begun_reply_) return client.reply(status_, headers_, reader_->body());
            client.send(std::string_view(reader_->body()).substr(sent_));
            // Clients take a stream that just stops for a whole answer.
            const bool is_explained =
                answer.has_failed || (answer.is_complete && reader_->is_unreadable());
            is_explained ? client.end() : client.cut();
          });
  land(false);
}

void Flight::take_error() {
  if (call.format != nullptr && (status_ == 400 || status_ == 413 || status_ == 422)) {
    try {
      blame_ = call.format->blame(parse_python_json(error_, "the error"));
    } catch (const Error&) {
      blame_ = Blame::other;
    }
  }
  // A client finds out what a server offers by asking for endpoints that it may lack.
  const bool is_probe =
      call.format == nullptr && (status_ == 404 || status_ == 405 || status_ == 501);
  dismiss(
      blame_ != Blame::other || is_probe ? "" : fmt::format("{} said {}", call.upstream, status_),
      [this](Client& client) { client.reply(status_, headers_, error_); });
  land(false);
}

void Flight::fail(int status, std::string_view why, bool is_refusal) {
  const std::shared_ptr<Flight> self = shared_from_this();
  if (has_landed_) return;
  let_go();
  dismiss(is_refusal ? "" : why, [&](Client& client) {
    if (has_begun_reply_) return client.cut();
    reply_with_error(client, call.upstream, call.path, status, why);
  });
  land(false);
}

void Flight::land(bool is_whole) {
  has_landed_ = true;
  if (!is_whole) is_joinable = false;
  on_landing_(*this, {may_be_billed_, reader_ ? &*reader_ : nullptr, is_whole,
                      std::string(header_in(headers_, "content-type")), blame_, status_, error_});
}

void Flight::deliver(const std::function<void()>& beforehand) {
  is_joinable = false;
  if (!waiters_.empty() || !left_midway_.empty()) beforehand();
  const std::string_view body = reader_.value().body();
  for (const Waiter& waiter : std::exchange(waiters_, {})) {
    waiter.client->on_leave = sent_ > 0 ? nullptr : waiter.on_leaving();
    if (!has_begun_reply_) {
      waiter.client->reply(status_, headers_, body);
      continue;
    }
    waiter.client->send(body.substr(sent_));
    waiter.client->end();
  }
}

}  // namespace runlock::gateway
