// Azure OpenAI, which speaks OpenAI's formats at a host of each customer's own.
#include "providers/provider.hpp"

namespace runlock::gateway::azure {

Provider provider() {
  return {.name = "azure",
          .hosts = R"([\w-]+\.(?:openai|cognitiveservices|services\.ai)\.azure\.com)",
          .aliases = {{"AZURE_OPENAI_ENDPOINT"},
                      {"AZURE_API_BASE"},
                      {"AZURE_OPENAI_BASE_URL"},
                      {"AZUREAI_OPENAI_BASE_URL"},
                      {"AZURE_API_BASE_URL"},
                      {"AZURE_OPENAI_API_BASE_URL"}},
          .keys = {"AZURE_OPENAI_API_KEY", "AZURE_API_KEY", "AZUREAI_OPENAI_API_KEY",
                   "AZURE_OPENAI_AD_TOKEN"},
          .pricing = Pricing::by_deployment,
          .noise = {"x-ms-client-request-id"},
          .harmless = {"api-version"}};
}

}  // namespace runlock::gateway::azure
