// Ollama's own endpoints. Those under /v1 are OpenAI's.
#include "formats/format.hpp"

namespace runlock::gateway {
namespace ollama {

void read(const Json& piece, bool /*is_streamed*/, Answer& answer) {
  take_text(piece["model"], answer.model);
  if (!piece["error"].is_null()) answer.has_failed = true;
  if (piece["done"] != Json(true) && !piece["embeddings"].is_array() &&
      !piece["embedding"].is_array())
    return;
  answer.is_complete = true;
  answer.tokens = {count_in(piece["prompt_eval_count"]), 0, 0, count_in(piece["eval_count"])};
}

OutputBound bound(const Json& request) {
  return {greatest_of({&request["options"]["num_predict"]})};
}

/// A request with nothing to answer loads or unloads a model.
bool rests_on_outside(const Json& request) {
  return items_in(request["messages"]).empty() && request["input"].is_null() &&
         (request["prompt"].is_null() || request["prompt"] == Json(""));
}

Blame blame(const Json& body) {
  if (mentions(body["error"], {"context length"})) return Blame::content;
  return mentions(body["error"], {"does not support"}) ? Blame::option : Blame::other;
}

Json error(int /*status*/, const std::string& message) { return Json::Object{{"error", message}}; }

}  // namespace ollama

std::vector<Format> ollama_formats() {
  using namespace ollama;
  return {{{"/api/chat", "/api/generate", "/api/embed", "/api/embeddings"},
           read,
           bound,
           rests_on_outside,
           error,
           blame}};
}

}  // namespace runlock::gateway
