// OpenRouter, which speaks OpenAI's formats. Any model may answer, and each answer gives its cost.
#include "providers/provider.hpp"

namespace runlock::gateway::openrouter {

Provider provider() {
  return {.name = "openrouter",
          .official = "https://openrouter.ai/api/v1",
          .hosts = R"(openrouter\.ai)",
          .aliases = {{"OPENROUTER_BASE_URL"}, {"OPENROUTER_API_BASE"}},
          .keys = {"OPENROUTER_API_KEY"},
          .names_makers = true,
          .pricing = Pricing::by_deployment,
          .reports_cost = true,
          .usual_path = without_repeated_base};
}

}  // namespace runlock::gateway::openrouter
