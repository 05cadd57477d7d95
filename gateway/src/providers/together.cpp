// Together, which speaks OpenAI's formats.
#include "providers/provider.hpp"

namespace runlock::gateway::together {

Provider provider() {
  return {.name = "together",
          .official = "https://api.together.xyz/v1",
          .hosts = R"(api\.together\.(?:ai|xyz))",
          .aliases = {{"TOGETHER_BASE_URL"}, {"TOGETHER_API_BASE"}, {"TOGETHER_AI_API_BASE"}},
          .keys = {"TOGETHER_API_KEY", "TOGETHER_AI_API_KEY", "TOGETHERAI_API_KEY",
                   "TOGETHER_AI_TOKEN"},
          .price_prefix = "together_ai",
          .usual_path = without_repeated_base};
}

}  // namespace runlock::gateway::together
