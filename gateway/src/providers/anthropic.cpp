// Anthropic's Messages.
#include <algorithm>
#include <array>

#include "providers/provider.hpp"

namespace runlock::gateway::anthropic {

/// A later event repeats or raises the counts of an earlier one, or leaves them out.
void take_usage(const Json& usage, Answer& answer) {
  if (!usage.is_object()) return;
  Tokens& tokens = answer.tokens ? *answer.tokens : answer.tokens.emplace(Tokens());
  const double uncached = std::max(tokens.input - tokens.cache_read - tokens.cache_written,
                                   count_in(usage["input_tokens"]));
  tokens.cache_read = std::max(tokens.cache_read, count_in(usage["cache_read_input_tokens"]));
  tokens.cache_written =
      std::max(tokens.cache_written, count_in(usage["cache_creation_input_tokens"]));
  tokens.input = uncached + tokens.cache_read + tokens.cache_written;
  tokens.output = std::max(tokens.output, count_in(usage["output_tokens"]));
}

void read(const Json& piece, bool is_streamed, Answer& answer) {
  const Json& message = piece["message"].is_object() ? piece["message"] : piece;
  take_text(message["model"], answer.model);
  take_usage(message["usage"], answer);
  if (piece["type"] == Json("error")) answer.has_failed = true;
  if (piece["type"] == Json(is_streamed ? "message_stop" : "message")) answer.is_complete = true;
}

void read_count(const Json& piece, bool /*is_streamed*/, Answer& answer) {
  answer.is_complete = piece["input_tokens"].is_integer();
}

OutputBound bound(const Json& request) { return {greatest_of({&request["max_tokens"]})}; }

bool points_outside(const Json& part) {
  const Json& source = part["source"]["type"];
  return source == Json("url") || source == Json("file") || part["file_id"].is_string() ||
         std::ranges::any_of(items_in(part["content"]), points_outside);
}

bool rests_on_outside(const Json& request) {
  const auto is_hosted = [](const Json& tool) {
    std::string type = "custom";
    take_text(tool["type"], type);
    // These are defined by Anthropic, and run by the client.
    return std::ranges::none_of(
        std::array{"custom", "bash_", "text_editor_", "computer_", "memory_"},
        [&](const char* start) { return type.starts_with(start); });
  };
  return !items_in(request["mcp_servers"]).empty() || !request["container"].is_null() ||
         std::ranges::any_of(items_in(request["tools"]), is_hosted) ||
         std::ranges::any_of(items_in(request["messages"]), points_outside);
}

/// One type of error covers a prompt that is too long and an account that is out of credit.
Blame blame(const Json& body) {
  const Json& error = body["error"];
  if (error["type"] == Json("request_too_large") ||
      mentions(error["message"],
               {"prompt is too long", "exceed context limit", "content filtering"}))
    return Blame::content;
  // A message about an option starts with its name and a colon.
  std::string message;
  take_text(error["message"], message);
  return message.find(':') < message.find(' ') || mentions(error["message"], {"not support"})
             ? Blame::option
             : Blame::other;
}

Json error(int status, const std::string& message) {
  const char* type = status >= 500   ? "api_error"
                     : status == 413 ? "request_too_large"
                                     : "invalid_request_error";
  return Json::Object{{"type", "error"},
                      {"error", Json::Object{{"type", type}, {"message", message}}}};
}

Provider provider() {
  Format counting{{"/v1/messages/count_tokens"}, read_count, bound, rests_on_outside, error, blame};
  counting.is_free = true;
  return {.name = "anthropic",
          .official = "https://api.anthropic.com",
          .hosts = R"(api\.anthropic\.com)",
          .aliases = {{"ANTHROPIC_BASE_URL"}, {"ANTHROPIC_API_BASE"}},
          .keys = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
          .formats = {{{"/v1/messages"}, read, bound, rests_on_outside, error, blame}, counting},
          .noise = {"anthropic-dangerous-direct-browser-access"},
          .harmless = {"anthropic-*", "beta"}};
}

}  // namespace runlock::gateway::anthropic
