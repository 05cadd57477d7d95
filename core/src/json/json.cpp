#include "runlock/core/json.hpp"

#include <charconv>

#include "runlock/internal/text.hpp"

namespace runlock {
namespace {

template <typename T, typename Variant>
auto& expect(Variant& value, std::string_view type) {
  auto* found = std::get_if<T>(&value);
  if (found == nullptr) fail(ErrorCode::bad_input, "expected {} in JSON", type);
  return *found;
}

template <typename T>
T number_in(const std::string& digits) {
  T number{};
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec != std::errc()) {
    fail(ErrorCode::bad_input, "the integer {} is out of range", digits.substr(0, 40));
  }
  return number;
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(Integer value) : value_(std::move(value)) {}
Json::Json(double value) : value_(value) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const std::map<std::string, std::string>& members)
    : value_(Object(members.begin(), members.end())) {}

Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

bool Json::boolean() const { return expect<bool>(value_, "true or false"); }

std::int64_t Json::integer() const {
  return number_in<std::int64_t>(expect<Integer>(value_, "an integer").digits);
}

std::uint64_t Json::unsigned_integer() const {
  return number_in<std::uint64_t>(expect<Integer>(value_, "an integer").digits);
}

double Json::number() const {
  if (const auto* whole = std::get_if<Integer>(&value_)) return number_in<double>(whole->digits);
  return expect<double>(value_, "a number");
}

const std::string& Json::string() const { return expect<std::string>(value_, "a string"); }
const Json::Array& Json::array() const { return expect<Array>(value_, "an array"); }
const Json::Object& Json::object() const { return expect<Object>(value_, "an object"); }
Json::Array& Json::array() { return expect<Array>(value_, "an array"); }
Json::Object& Json::object() { return expect<Object>(value_, "an object"); }

const Json& Json::operator[](std::string_view key) const {
  static const Json absent;
  const auto* members = std::get_if<Object>(&value_);
  if (members == nullptr) return absent;
  const auto found = members->find(key);
  return found == members->end() ? absent : found->second;
}

bool Json::operator==(const Json& other) const { return value_ == other.value_; }

}  // namespace runlock
