#include "formats/format.hpp"

#include <algorithm>

#include "runlock/internal/text.hpp"

namespace runlock::gateway {

const Format* format_at(std::string_view path) {
  static const std::vector<Format> all = [] {
    std::vector<Format> formats;
    for (const auto list : {ollama_formats, openai_formats, anthropic_formats, gemini_formats}) {
      std::ranges::move(list(), std::back_inserter(formats));
    }
    return formats;
  }();
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Format& format : all) {
    for (const std::string_view ending : format.endpoints) {
      // A thread's messages are kept by OpenAI, and only look like a call to Anthropic.
      if (path.ends_with(ending) && path.find("/threads/") == std::string_view::npos)
        return &format;
    }
  }
  return nullptr;
}

std::string error_body(std::string_view upstream, std::string_view path, int status,
                       const std::string& message) {
  const Format* format = format_at(path);
  if (format == nullptr) {
    format = format_at(upstream == "anthropic" ? "/v1/messages"
                       : upstream == "google"  ? ":generateContent"
                       : upstream == "ollama"  ? "/api/chat"
                                               : "/completions");
  }
  return format->error(status, message).dump();
}

double count_in(const Json& value) {
  return value.is_integer() || value.is_double() ? std::clamp(value.number(), 0.0, 1e15) : 0;
}

std::optional<double> greatest_of(std::initializer_list<const Json*> values) {
  double most = 0;
  for (const Json* value : values) most = std::max(most, count_in(*value));
  return most > 0 ? std::optional(most) : std::nullopt;
}

const Json::Array& items_in(const Json& value) {
  static const Json::Array none;
  return value.is_array() ? value.array() : none;
}

void take_text(const Json& value, std::string& text) {
  if (value.is_string() && !value.string().empty()) text = value.string();
}

bool mentions(const Json& value, std::initializer_list<std::string_view> phrases) {
  const std::string text = value.is_string() ? lower_case(value.string()) : "";
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return text.find(phrase) != std::string::npos; });
}

bool is_reference(const Json& value) {
  return value.is_string() && !value.string().starts_with("data:");
}

}  // namespace runlock::gateway
