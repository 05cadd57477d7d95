// Fireworks, which speaks OpenAI's formats.
#include "providers/provider.hpp"

namespace runlock::gateway::fireworks {

Provider provider() {
  return {.name = "fireworks",
          .official = "https://api.fireworks.ai/inference/v1",
          .hosts = R"(api\.fireworks\.ai)",
          .aliases = {{"FIREWORKS_BASE_URL"}, {"FIREWORKS_API_BASE"}, {"FIREWORKS_AI_API_BASE"}},
          .keys = {"FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY", "FIREWORKSAI_API_KEY",
                   "FIREWORKS_AI_TOKEN"},
          .price_prefix = "fireworks_ai",
          .usual_path = without_repeated_base};
}

}  // namespace runlock::gateway::fireworks
