// DeepSeek, which speaks OpenAI's formats.
#include "providers/provider.hpp"

namespace runlock::gateway::deepseek {

Provider provider() {
  return {.name = "deepseek",
          .official = "https://api.deepseek.com",
          .hosts = R"(api\.deepseek\.com)",
          .aliases = {{"DEEPSEEK_BASE_URL"}, {"DEEPSEEK_API_BASE"}},
          .keys = {"DEEPSEEK_API_KEY"},
          .usual_path = without_repeated_base};
}

}  // namespace runlock::gateway::deepseek
