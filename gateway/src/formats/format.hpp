#pragma once

#include <cstdint>
#include <optional>
#include <runlock/core/json.hpp>

// What the gateway knows of each provider's way of speaking. To add one, write a file like the
// others in this folder, and list its formats in format.cpp.
namespace runlock::gateway {

struct Tokens {
  /// All of the input, of which the next two are parts.
  double input = 0;
  double cache_read = 0;
  double cache_written = 0;
  /// Reasoning included.
  double output = 0;
};

/// What has been read of an answer so far.
struct Answer {
  std::string model;
  std::optional<Tokens> tokens;
  /// Such as "priority", where that has prices of its own.
  std::string tier;
  bool is_complete = false;
  bool has_failed = false;
};

/// The most that a request can make the model write.
struct OutputBound {
  /// For each answer; absent when the request leaves it to the model.
  std::optional<double> tokens;
  double answers = 1;
};

/// What a provider's error finds fault with.
enum class Blame {
  /// The account, the service or the moment. The request has not been answered.
  other,
  /// Its length or its content. That is the answer to the request.
  content,
  /// One of its options. That answers a probe, but not a model's every request.
  option,
};

struct Format {
  /// The endings of the paths that it is spoken at.
  std::vector<std::string_view> endpoints;
  /// Takes in a plain answer, or one event of a stream.
  void (*read)(const Json& piece, bool is_streamed, Answer& answer);
  OutputBound (*bound)(const Json& request);
  /// Whether the answer depends on more than the request: a hosted tool, a URL, an earlier turn.
  bool (*rests_on_outside)(const Json& request);
  Json (*error)(int status, const std::string& message);
  /// For the body of an error with the status 400, 413 or 422.
  Blame (*blame)(const Json& body);
  /// Whether nothing can follow the event that completes a stream.
  bool has_terminator = true;
  /// Whether providers charge nothing for it, as for counting tokens.
  bool is_free = false;
};

std::vector<Format> openai_formats();
std::vector<Format> anthropic_formats();
std::vector<Format> gemini_formats();
std::vector<Format> ollama_formats();

/// Null for an endpoint that no format knows.
const Format* format_at(std::string_view path);
/// An error as a client of that upstream and path expects one.
std::string error_body(std::string_view upstream, std::string_view path, int status,
                       const std::string& message);

// For the formats, which must take JSON of any shape.
double count_in(const Json& value);
/// The greatest of those that are positive numbers.
std::optional<double> greatest_of(std::initializer_list<const Json*> values);
const Json::Array& items_in(const Json& value);
/// Sets `text` if the value is a string that is not empty.
void take_text(const Json& value, std::string& text);
/// Whether it is text that holds one of these, in any letter case.
bool mentions(const Json& value, std::initializer_list<std::string_view> phrases);
/// Whether it is text that points somewhere, as a data: URL does not.
bool is_reference(const Json& value);

}  // namespace runlock::gateway
