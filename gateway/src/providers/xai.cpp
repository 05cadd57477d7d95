// xAI, which speaks OpenAI's formats. XAI_BASE_URL is left alone, since Inspect takes it for a gRPC
// host.
#include "providers/provider.hpp"

namespace runlock::gateway::xai {

Provider provider() {
  return {.name = "xai",
          .official = "https://api.x.ai/v1",
          .hosts = R"(api\.x\.ai)",
          .aliases = {{"XAI_API_BASE"}},
          .keys = {"XAI_API_KEY", "GROK_API_KEY"},
          .reports_cost = true,
          .usual_path = without_repeated_base};
}

}  // namespace runlock::gateway::xai
