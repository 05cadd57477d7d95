#include "answer_reader.hpp"

#include <runlock/internal/python_json.hpp>
#include <runlock/internal/text.hpp>
#include <utility>

namespace runlock::gateway {

AnswerReader::AnswerReader(const Format& format, std::string_view content_type)
    : format_(format), framing_(format.framing) {
  const std::string type = lower_case(content_type);
  if (type.starts_with("text/event-stream")) framing_ = Framing::events;
  if (type.starts_with("application/x-ndjson")) framing_ = Framing::lines;
}

bool AnswerReader::take_json(std::string_view text) {
  Json piece;
  try {
    piece = trim(text) == "[DONE]" ? Json("[DONE]") : parse_python_json(text, "the answer");
  } catch (const Error&) {
    return false;
  }
  if (framing_ != Framing::array || !piece.is_array())
    format_.read(piece, is_streamed() && framing_ != Framing::array, answer_);
  if (framing_ != Framing::array) return true;
  for (const Json& item : items_in(piece)) format_.read(item, true, answer_);
  return true;
}

// Some clients act on a line of data without waiting for the end of its event, so this does too.
void AnswerReader::take_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const bool ends_event = framing_ == Framing::lines || line.empty();
  if (framing_ == Framing::lines || line.starts_with("data:")) {
    const bool is_first = data_.empty();
    data_.append(line.substr(framing_ == Framing::lines ? 0 : 5)).append("\n");
    if (trim(data_).empty() || (is_first && take_json(data_))) data_.clear();
  } else if (line.starts_with("event:") && trim(line.substr(6)) == "error") {
    answer_.has_failed = true;
  }
  if (!ends_event) return;
  if (!data_.empty() && !take_json(std::exchange(data_, {}))) is_unreadable_ = true;
  if (answer_.is_complete && format_.has_terminator) is_terminated_ = true;
}

void AnswerReader::feed(std::string_view piece) {
  body_ += piece;
  if (framing_ != Framing::events && framing_ != Framing::lines) return;
  for (std::size_t end = 0; (end = body_.find('\n', searched_)) != std::string::npos;) {
    take_line(without_bom(std::string_view(body_).substr(line_start_, end - line_start_)));
    line_start_ = searched_ = end + 1;
  }
  searched_ = body_.size();
}

void AnswerReader::end() {
  if (framing_ == Framing::whole || framing_ == Framing::array) {
    is_unreadable_ = !take_json(body_);
    return;
  }
  // A stream that stops inside a line is cut short, which is more than unreadable.
  const bool was_unreadable = is_unreadable_;
  take_line(std::string_view(body_).substr(line_start_));
  const bool stops_short = !data_.empty() || is_unreadable_ != was_unreadable;
  if (stops_short) answer_.is_complete = false;
  is_unreadable_ = was_unreadable;
}

bool AnswerReader::may_be_whole() const {
  if (framing_ == Framing::array)
    return trim(body_).ends_with(']') || !trim(body_).starts_with('[');
  return framing_ == Framing::whole || answer_.is_complete;
}

}  // namespace runlock::gateway
