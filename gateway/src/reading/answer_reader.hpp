#pragma once

#include <functional>
#include <memory>

#include "providers/provider.hpp"

namespace runlock::gateway {

/// Reads the body of a successful reply as it arrives, to learn whether it is a whole answer.
class AnswerReader {
 public:
  AnswerReader(const Format& format, std::string_view content_type);

  void feed(std::string_view piece);
  /// The body has ended, without a fault in its transfer.
  void end();

  [[nodiscard]] const std::string& body() const { return body_; }
  [[nodiscard]] std::shared_ptr<const std::string> shared_body() const { return shared_body_; }
  [[nodiscard]] const Answer& answer() const { return answer_; }
  [[nodiscard]] bool is_streamed() const {
    return framing_ != Framing::whole && framing_ != Framing::bytes;
  }
  /// Whether a client that had all of the body so far might take it for the whole answer.
  [[nodiscard]] bool may_be_whole() const;
  /// Whether a stream's terminator has been read, to its last byte.
  [[nodiscard]] bool is_terminated() const { return is_terminated_; }
  /// How much text the answer holds. No token is shorter than a byte, so it has shown no more
  /// tokens.
  [[nodiscard]] double text_bytes() const { return text_bytes_; }
  /// From now on, text() has those texts in a row, which joins up the pieces of a stream.
  void gather_text() { text_.emplace(); }
  [[nodiscard]] std::string text() const { return text_.value_or(""); }
  /// From now on, `listen` gets each piece of JSON that is read.
  void on_piece(std::function<void(const Json&)> listen) { listen_ = std::move(listen); }
  /// Whether some of it was not JSON, so that nothing can be said of it.
  [[nodiscard]] bool is_unreadable() const { return is_unreadable_; }

 private:
  void take_line(std::string_view line);
  void take_amazon_events();
  /// `wrapper` makes the JSON the only member of an object, under that name.
  bool take_json(std::string_view text, std::string_view wrapper = {});

  const Format& format_;
  Framing framing_;
  /// A client that reads slowly may need it for longer than this lasts.
  std::shared_ptr<std::string> shared_body_ = std::make_shared<std::string>();
  std::string& body_ = *shared_body_;
  /// Where the first line that has not been read starts, and how far its end has been sought.
  std::size_t line_start_ = 0;
  std::size_t searched_ = 0;
  /// The data of the present event, while it is not yet JSON.
  std::string data_;
  Answer answer_;
  double text_bytes_ = 0;
  std::optional<std::string> text_;
  std::function<void(const Json&)> listen_;
  bool is_terminated_ = false;
  bool is_unreadable_ = false;
};

}  // namespace runlock::gateway
