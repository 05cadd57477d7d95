#include "stored_answer.hpp"

#include <runlock/internal/text.hpp>

#include "answer_reader.hpp"

namespace runlock::gateway {

std::string StoredAnswer::bytes(const std::vector<std::string>& credentials) const {
  Json::Object head{{"content_type", as_utf8(content_type)}, {"model", model}, {"checked", true}};
  if (status != 200) head["status"] = status;
  if (rests_on_outside) head["outside"] = true;
  if (tokens) {
    const auto whole = [](double count) { return static_cast<std::int64_t>(count); };
    head["input_tokens"] = whole(tokens->input);
    head["cached_tokens"] = whole(tokens->cache_read);
    head["output_tokens"] = whole(tokens->output);
  }
  std::string text = Json(std::move(head)).dump().append("\n").append(body);
  for (const std::string& secret : credentials) {
    // What is given to a server that wants no key, such as "EMPTY", may be a word of the answer.
    if (secret.size() < 16) continue;
    for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 3)) {
      text.replace(at, secret.size(), "***");
    }
  }
  return text;
}

StoredAnswer StoredAnswer::from(std::string_view bytes) {
  const auto end = bytes.find('\n');
  const Json head = Json::parse(bytes.substr(0, end), "the stored answer");
  std::optional<Tokens> tokens;
  if (head["input_tokens"].is_integer())
    tokens = {count_in(head["input_tokens"]), count_in(head["cached_tokens"]), 0,
              count_in(head["output_tokens"])};
  return {printable(head["content_type"].string()),
          !head["outside"].is_null(),
          head["model"].string(),
          tokens,
          bytes.substr(end + 1),
          head["status"].is_integer() ? static_cast<int>(head["status"].integer()) : 200,
          !head["checked"].is_null()};
}

bool StoredAnswer::tells_of_failure(const Format& format) const {
  if (is_checked || status != 200) return false;
  AnswerReader reader(format, content_type);
  reader.feed(body);
  reader.end();
  return reader.answer().has_failed ||
         (reader.is_streamed() && reader.text_bytes() == 0 && !reader.answer().is_complete);
}

}  // namespace runlock::gateway
