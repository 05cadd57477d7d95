// Groq, which speaks OpenAI's formats. Its own SDK repeats /openai/v1 in each path.
#include "providers/provider.hpp"

namespace runlock::gateway::groq {

Provider provider() {
  return {.name = "groq",
          .official = "https://api.groq.com/openai/v1",
          .hosts = R"(api\.groq\.com)",
          .aliases = {{"GROQ_BASE_URL"}, {"GROQ_API_BASE"}},
          .keys = {"GROQ_API_KEY"},
          .usual_path = without_repeated_base};
}

}  // namespace runlock::gateway::groq
