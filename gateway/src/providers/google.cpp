// Gemini, whose requests may spell each name in camel case or with underscores.
#include <algorithm>

#include "providers/provider.hpp"

namespace runlock::gateway::google {

const Json& either(const Json& object, const char* name, const char* other_name) {
  return object[name].is_null() ? object[other_name] : object[name];
}

void read(const Json& piece, bool /*is_streamed*/, Answer& answer) {
  take_text(piece["modelVersion"], answer.model);
  if (const Json& usage = piece["usageMetadata"]; usage["promptTokenCount"].is_integer()) {
    answer.tokens = {
        count_in(usage["promptTokenCount"]) + count_in(usage["toolUsePromptTokenCount"]),
        count_in(usage["cachedContentTokenCount"]), 0,
        count_in(usage["candidatesTokenCount"]) + count_in(usage["thoughtsTokenCount"])};
  }
  if (!piece["error"].is_null()) answer.has_failed = true;
  // There is no terminator: the last candidates to be heard of must have finished.
  const Json::Array& candidates = items_in(piece["candidates"]);
  if (!candidates.empty()) {
    answer.is_complete = std::ranges::all_of(
        candidates, [](const Json& candidate) { return candidate["finishReason"].is_string(); });
  }
  if (piece["promptFeedback"]["blockReason"].is_string() || piece["embedding"].is_object() ||
      piece["embeddings"].is_array() || piece["totalTokens"].is_integer()) {
    answer.is_complete = true;
  }
}

OutputBound bound(const Json& request) {
  const Json& config = either(request, "generationConfig", "generation_config");
  return {greatest_of({&either(config, "maxOutputTokens", "max_output_tokens")}),
          greatest_of({&either(config, "candidateCount", "candidate_count")}).value_or(1)};
}

bool points_outside(const Json& content) {
  return std::ranges::any_of(items_in(content["parts"]), [](const Json& part) {
    return !either(part, "fileData", "file_data").is_null();
  });
}

bool rests_on_outside(const Json& request) {
  const auto is_hosted = [](const Json& tool) {
    const bool has_functions =
        !either(tool, "functionDeclarations", "function_declarations").is_null();
    return tool.is_object() && tool.object().size() > (has_functions ? 1 : 0);
  };
  return !either(request, "cachedContent", "cached_content").is_null() ||
         std::ranges::any_of(items_in(request["tools"]), is_hosted) ||
         is_hosted(request["tools"]) ||
         std::ranges::any_of(items_in(request["contents"]), points_outside) ||
         points_outside(request["contents"]) || points_outside(request["content"]);
}

/// INVALID_ARGUMENT is also what a bad key gets.
Blame blame(const Json& body) {
  const Json& error = (items_in(body).empty() ? body : body.array()[0])["error"];
  if (mentions(error["message"], {"exceeds the maximum number of tokens"})) return Blame::content;
  const bool is_of_option =
      error["status"] == Json("INVALID_ARGUMENT") && !mentions(error["message"], {"api key"});
  return is_of_option ? Blame::option : Blame::other;
}

Json error(int status, const std::string& message) {
  const char* name = status >= 500 ? "UNAVAILABLE" : "INVALID_ARGUMENT";
  return Json::Object{
      {"error", Json::Object{{"code", status}, {"message", message}, {"status", name}}}};
}

Provider provider() {
  Format plain{{":generateContent"}, read, bound, rests_on_outside, error, blame};
  plain.has_terminator = false;
  Format streamed = plain;
  streamed.endpoints = {":streamGenerateContent"};
  streamed.framing = Framing::array;
  const Format embedding{{":embedContent", ":batchEmbedContents"},
                         read,
                         writes_nothing,
                         rests_on_outside,
                         error,
                         blame};
  Format counting = embedding;
  counting.endpoints = {":countTokens"};
  counting.is_free = true;
  return {.name = "google",
          .official = "https://generativelanguage.googleapis.com",
          .hosts = R"(generativelanguage\.googleapis\.com)",
          .aliases = {{"GOOGLE_GEMINI_BASE_URL"},
                      {"GOOGLE_BASE_URL"},
                      {"GOOGLE_API_BASE_URL"},
                      {"GEMINI_API_BASE", "/v1beta"},
                      {"GOOGLE_API_HOST", "", true}},
          .keys = {"GOOGLE_API_KEY", "GEMINI_API_KEY"},
          .price_prefix = "gemini",
          .formats = {plain, streamed, embedding, counting},
          .noise = {"x-goog-api-client", "x-goog-user-project", "x-server-timeout"},
          .harmless = {"alt"}};
}

}  // namespace runlock::gateway::google
