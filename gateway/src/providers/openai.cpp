// OpenAI's Chat, Completions, Responses and embeddings, at its own paths, Azure's and others'.
#include <algorithm>
#include <array>

#include "providers/provider.hpp"

namespace runlock::gateway::openai {

/// Some servers count reasoning only in the total, and some give nothing else.
void take_usage(const Json& usage, const std::string& input, const char* output, Answer& answer) {
  const double total = count_in(usage["total_tokens"]);
  Tokens tokens{count_in(usage[input]), count_in(usage[input + "_details"]["cached_tokens"]), 0,
                count_in(usage[output])};
  if (tokens.input == 0) tokens.input = std::max(0.0, total - tokens.output);
  tokens.output = std::max(tokens.output, total - tokens.input);
  if (tokens.input + tokens.output > 0) answer.tokens = tokens;
}

void read_chat(const Json& piece, bool is_streamed, Answer& answer) {
  take_text(piece["model"], answer.model);
  take_text(piece["service_tier"], answer.tier);
  const auto has_failed = [](const Json& part) {
    return !part["error"].is_null() || part["finish_reason"] == Json("error") ||
           part["object"] == Json("error");
  };
  const Json::Array& choices = items_in(piece["choices"]);
  if (has_failed(piece) || std::ranges::any_of(choices, has_failed)) answer.has_failed = true;
  take_usage(piece["usage"], "prompt_tokens", "completion_tokens", answer);
  if (is_streamed ? piece == Json("[DONE]")
                  : !choices.empty() || !items_in(piece["data"]).empty()) {
    answer.is_complete = true;
  }
}

void read_response(const Json& piece, bool is_streamed, Answer& answer) {
  const Json& response = is_streamed ? piece["response"] : piece;
  take_text(response["model"], answer.model);
  take_text(response["service_tier"], answer.tier);
  take_usage(response["usage"], "input_tokens", "output_tokens", answer);
  std::string state;
  take_text(piece[is_streamed ? "type" : "status"], state);
  if (state.starts_with("response.")) state.erase(0, state.find('.') + 1);
  if (state == "completed" || state == "incomplete") answer.is_complete = true;
  if (state == "error" || state == "failed" || !piece["error"].is_null()) answer.has_failed = true;
}

OutputBound bound(const Json& request) {
  const Json::Array& prompts = items_in(request["prompt"]);
  const bool has_several = !prompts.empty() && !prompts[0].is_integer();
  return {greatest_of({&request["max_tokens"], &request["max_completion_tokens"],
                       &request["max_output_tokens"]}),
          greatest_of({&request["n"], &request["best_of"]}).value_or(1) *
              (has_several ? static_cast<double>(prompts.size()) : 1)};
}

bool points_outside(const Json& part) {
  return is_reference(part["image_url"]) || is_reference(part["image_url"]["url"]) ||
         is_reference(part["video_url"]["url"]) || is_reference(part["audio_url"]["url"]) ||
         part["file_id"].is_string() || part["file"]["file_id"].is_string() ||
         is_reference(part["file_url"]) || part["type"] == Json("item_reference") ||
         std::ranges::any_of(items_in(part["content"]), points_outside) ||
         std::ranges::any_of(items_in(part["output"]), points_outside);
}

bool rests_on_outside(const Json& request) {
  const auto is_hosted = [](const Json& tool) {
    return tool["type"] != Json("function") && tool["type"] != Json("custom");
  };
  const auto is_given = [&](const char* name) {
    return !request[name].is_null() && request[name] != Json(false);
  };
  std::string model;
  take_text(request["model"], model);
  return std::ranges::any_of(std::array{"previous_response_id", "conversation", "background",
                                        "web_search_options", "data_sources"},
                             is_given) ||
         request["prompt"]["id"].is_string() || model.find("-search-") != std::string::npos ||
         model.ends_with(":online") || std::ranges::any_of(items_in(request["tools"]), is_hosted) ||
         std::ranges::any_of(items_in(request["messages"]), points_outside) ||
         std::ranges::any_of(items_in(request["input"]), points_outside);
}

/// Servers that speak as OpenAI does often have no code, and some have no `error` around the rest.
Blame blame(const Json& body) {
  const Json& error = body["error"].is_object() ? body["error"] : body;
  const auto is_of_content = [](const Json& code) {
    return mentions(code, {"context_length", "context_size", "above_max_length", "content_filter",
                           "content_policy", "invalid_prompt", "moderation_blocked"});
  };
  if (is_of_content(error["code"]) || is_of_content(error["type"]) ||
      mentions(error["message"],
               {"maximum context length", "context window", "prompt is too long"}))
    return Blame::content;
  const bool is_of_option =
      error["param"].is_string() || mentions(error["code"], {"unsupported_", "unknown_parameter"});
  return is_of_option ? Blame::option : Blame::other;
}

Json error(int status, const std::string& message) {
  const char* type = status >= 500 ? "server_error" : "invalid_request_error";
  return Json::Object{
      {"error",
       Json::Object{
           {"message", message}, {"type", type}, {"param", nullptr}, {"code", "runlock"}}}};
}

Provider provider() {
  return {
      .name = "openai",
      .official = "https://api.openai.com/v1",
      .hosts = R"((?:\w+\.)?api\.openai\.com)",
      .aliases = {{"OPENAI_BASE_URL"},
                  {"OPENAI_API_BASE"},
                  {"OPENAI_API_BASE_URL"},
                  {"OPENAI_API_HOST", "/v1", true}},
      .keys = {"OPENAI_API_KEY"},
      .formats = {{{"/completions"}, read_chat, bound, rests_on_outside, error, blame},
                  {{"/embeddings"}, read_chat, writes_nothing, rests_on_outside, error, blame},
                  {{"/responses"}, read_response, bound, rests_on_outside, error, blame}},
      // A thread's messages are kept by OpenAI, and only look like a call to Anthropic.
      .stateful_paths = {"/threads/"},
      .noise = {"openai-organization", "openai-project", "x-client-request-id", "x-stainless-*"},
      .harmless = {"openai-*"}};
}

}  // namespace runlock::gateway::openai
