#pragma once

#include <cstdint>
#include <optional>
#include <runlock/core/json.hpp>

#include "http/message.hpp"

// All that is particular to a provider. To add one, write a file like the others in this folder,
// and add its name to RUNLOCK_PROVIDERS below.
#define RUNLOCK_PROVIDERS(PROVIDER) \
  PROVIDER(ollama)                  \
  PROVIDER(openai)                  \
  PROVIDER(anthropic)               \
  PROVIDER(google)                  \
  PROVIDER(azure)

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

/// How the body of a reply is divided into pieces of JSON.
enum class Framing { whole, array, events, lines };

/// The usual rule for the model that a request asks for: the one in a path such as
/// /models/NAME:verb, else the body's, else one in a path such as /deployments/NAME/.
std::string usual_model(std::string_view path, const std::string& in_body);

/// One kind of request whose answers can be cached, and the way in which it is answered.
struct Format {
  /// The endings of the paths that it is spoken at.
  std::vector<std::string_view> endpoints;
  /// Takes in a plain answer, or one event of a stream.
  void (*read)(const Json& piece, bool is_streamed, Answer& answer);
  OutputBound (*bound)(const Json& request);
  /// Whether the answer depends on more than the request: a hosted tool, a URL, an earlier turn.
  bool (*rests_on_outside)(const Json& request);
  /// The body of an error of the gateway's own, in the shape that this format's clients expect.
  Json (*error)(int status, const std::string& message);
  /// For the body of an error with the status 400, 413 or 422.
  Blame (*blame)(const Json& body);
  /// It holds unless the reply's content type names another.
  Framing framing = Framing::whole;
  /// Whether nothing can follow the event that completes a stream.
  bool has_terminator = true;
  /// Whether providers charge nothing for it, as for counting tokens.
  bool is_free = false;
  std::string (*model_of)(std::string_view path, const std::string& in_body) = usual_model;
  std::string_view method = "POST";
  /// A body that is not JSON is keyed by its digest, and the functions above get null for it.
  bool has_json_body = true;
};

/// A variable in which some client looks for a base URL.
struct Alias {
  const char* variable;
  /// What that client wants after the base.
  std::string_view suffix;
  /// It names a host, which clients reach by HTTPS. So it cannot point at the gateway, and is
  /// cleared.
  bool is_host = false;
};

struct Provider {
  /// The name of its upstream.
  std::string name;
  /// Its base URL. It is empty for one that has no official host.
  std::string_view official;
  /// A regular expression for the hosts at which a model's name means the same for every account.
  std::string_view hosts;
  std::vector<Alias> aliases;
  /// Whether the user's own values of those variables say where the upstream is.
  bool follows_variables = true;
  /// The variables that hold its API keys.
  std::vector<const char*> keys;
  /// What LiteLLM's prices put before the names of its models, if that is not `name`.
  std::string_view price_prefix;
  /// They are recognised at any upstream, since servers copy each other's. The first gives the
  /// shape of an error at an endpoint that is not known.
  std::vector<Format> formats;
  /// Parts of paths at which nothing is cached, whatever they end in.
  std::vector<std::string_view> stateful_paths;
  /// The headers of its clients that have no say in an answer. A name may end in *.
  std::vector<std::string_view> noise;
  /// Its headers and query parameters that hold no secret, and are stored as they are.
  std::vector<std::string_view> harmless;
  /// Changes a request just before it is sent, as to sign it for the real host. It may be null.
  void (*sign)(HttpRequest& request) = nullptr;
};

#define RUNLOCK_DECLARE_PROVIDER(NAME) \
  namespace NAME {                     \
  Provider provider();                 \
  }
RUNLOCK_PROVIDERS(RUNLOCK_DECLARE_PROVIDER)

const std::vector<Provider>& providers();
/// Null for an upstream of the user's own.
const Provider* provider_named(std::string_view upstream);
/// Whether any provider has this name in one of its lists, such as `&Provider::noise`.
bool is_listed(std::string_view name, std::vector<std::string_view> Provider::*list);
/// Null for an endpoint that no format knows.
const Format* format_at(std::string_view method, std::string_view path);
/// An error as a client of that upstream and path expects one.
std::string error_body(std::string_view upstream, std::string_view path, int status,
                       const std::string& message);

// For the providers' files, which must take JSON of any shape.
inline OutputBound writes_nothing(const Json& /*request*/) { return {0}; }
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
