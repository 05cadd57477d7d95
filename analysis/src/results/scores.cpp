#include "results/scores.hpp"

#include <unistd.h>

#include <cmath>
#include <memory>

#include "runlock/core/secrets.hpp"
#include "runlock/internal/file_digest.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/text.hpp"

namespace runlock::analysis {
namespace {

/// An input's question and an output's verdict tend to come last, so the middle is what goes.
void shorten(std::string& text, std::size_t most) {
  if (most == 0) return text.clear();
  const auto at_character = [&](std::size_t at) {
    while (at < text.size() && (text[at] & 0xc0) == 0x80) ++at;
    return at;
  };
  const auto keep_ends = [&](std::size_t each) {
    if (text.size() > 2 * each + 8)
      text = text.substr(0, at_character(each)) + " [...] " +
             text.substr(at_character(text.size() - each));
  };
  // A secret is masked while it is whole, which takes too long in all of a long text.
  keep_ends(most);
  text = masked(trim(text));
  keep_ends(most / 2);
}

}  // namespace

Item& Scores::add_sample(const std::string& id, double score, Excerpt excerpt) {
  if (id.size() > 500)
    fail(ErrorCode::limit_exceeded, "an item's id is over the limit of 500 bytes");
  Item& item = items[id];
  if (items.size() > limits::items)
    fail(ErrorCode::limit_exceeded, "it is over the limit of {} items", limits::items);
  if (std::isnan(score)) score = -INFINITY;
  item.varies = item.varies || (item.lowest && *item.lowest != score);
  if (item.lowest && *item.lowest < score) return item;
  const std::size_t most = items.size() <= 10'000 ? 800 : items.size() <= 100'000 ? 100 : 0;
  for (std::string* text : {&excerpt.input, &excerpt.output, &excerpt.note}) shorten(*text, most);
  // The choice must not depend on the order of the samples.
  if (item.lowest == score &&
      std::tie(item.excerpt.output, item.excerpt.note) <= std::tie(excerpt.output, excerpt.note))
    return item;
  item.lowest = score;
  item.excerpt = std::move(excerpt);
  return item;
}

void Scores::add_fields(const Json& object, Item& item) {
  for (const auto& [name, value] : members_in(object)) {
    const bool is_plain = !value.is_array() && !value.is_object() && !value.is_double();
    const bool is_wanted = is_plain && item.fields.size() < 64 && !names_secret(name);
    if (value.is_null() || (!is_wanted && lower_case(name) != "cluster")) continue;
    // A long text, such as a passage that several questions are about, can still make a cluster.
    const std::string text = text_in(value);
    item.fields.try_emplace(name,
                            text.size() > 60 ? Digest::of(text).hex().substr(0, 12) : masked(text));
  }
}

void Scores::add_means() {
  for (const auto& [name, one] : series) headline.try_emplace(name, mean_of(one));
}

void add_unscored(Series& series, const std::map<std::string, std::size_t>& samples_by_item) {
  auto next = series.begin();
  for (const auto& [id, count] : samples_by_item) {
    next = series.try_emplace(next, id);
    std::vector<double>& samples = (next++)->second;
    samples.resize(std::max(samples.size(), count), NAN);
  }
}

double mean_of(const Series& series) {
  double sum = 0;
  double items = 0;
  for (const auto& [id, samples] : series) {
    double own = 0;
    double count = 0;
    for (const double sample : samples) {
      own += std::isnan(sample) ? 0 : sample;
      count += std::isnan(sample) ? 0 : 1;
    }
    sum += count > 0 ? own / count : 0;
    items += count > 0 ? 1 : 0;
  }
  return items > 0 ? sum / items : NAN;
}

bool is_about(double a, double b) {
  return std::abs(a - b) <= 1e-9 + 1e-5 * std::max(std::abs(a), std::abs(b));
}

std::optional<double> number_in(const Json& value) {
  if (value.is_integer() || value.is_double()) return value.number();
  if (value.is_bool()) return value.boolean() ? 1 : 0;
  if (!value.is_string() || !value.string().starts_with('\0')) return std::nullopt;
  const std::string_view word = std::string_view(value.string()).substr(1);
  if (word == "NaN") return NAN;
  return word == "Infinity"    ? INFINITY
         : word == "-Infinity" ? std::optional<double>(-INFINITY)
                               : std::nullopt;
}

std::string text_in(const Json& value) {
  if (value.is_null()) return "";
  if (value.is_double()) return fmt::format("{}", value.number());
  return value.is_string() ? value.string() : value.dump();
}

const Json::Array& list_in(const Json& value) {
  static const Json::Array none;
  return value.is_array() ? value.array() : none;
}

const Json::Object& members_in(const Json& value) {
  static const Json::Object none;
  return value.is_object() ? value.object() : none;
}

JsonCursor cursor_on(const fs::path& path) {
  const auto read = [path, file = std::make_shared<Descriptor>(open_to_read(path))](
                        char* buffer, std::size_t size) {
    const ssize_t count = ::read(file->get(), buffer, size);
    if (count < 0) fail_errno("read", path);
    return static_cast<std::size_t>(count);
  };
  return {read, shown_path(path)};
}

}  // namespace runlock::analysis
