#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace runlock {

/// The two canonical spellings of JSON. Both sort keys by bytes and write no white space.
enum class JsonStyle {
  go,      ///< As Go's encoding/json: instrument locks and population keys.
  python,  ///< As Python's json: plan locks, events and extractors.
};

/// A JSON value whose integers are exact at any size. Asking for the wrong type throws Error.
class Json {
 public:
  using Array = std::vector<Json>;
  using Object = std::map<std::string, Json, std::less<>>;
  /// An integer literal: decimal digits after an optional minus sign.
  struct Integer {
    std::string digits;
    friend bool operator==(const Integer&, const Integer&) = default;
  };

  Json();
  Json(std::nullptr_t) : Json() {}
  Json(bool value);
  Json(Integer value);
  template <std::integral T>
  Json(T value) : Json(Integer{std::to_string(value)}) {}
  Json(double value);
  Json(std::string value);
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  Json(Array value);
  Json(Object value);
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename T>
  Json(const std::vector<T>& items) : Json(Array(items.begin(), items.end())) {}
  Json(const std::map<std::string, std::string>& members);

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  /// Reads exactly one value, after an optional byte order mark. Duplicate keys, numbers beyond a
  /// double and nesting past 256 are errors, which name `source` and the line.
  static Json parse(std::string_view text, std::string_view source = "JSON");
  /// Throws if the value holds a non-finite number or text that is not UTF-8.
  [[nodiscard]] std::string dump(JsonStyle style = JsonStyle::python) const;
  /// As dump(), laid out over lines for a person.
  [[nodiscard]] std::string dump_indented() const;

  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  [[nodiscard]] bool is_bool() const { return std::holds_alternative<bool>(value_); }
  [[nodiscard]] bool is_integer() const { return std::holds_alternative<Integer>(value_); }
  [[nodiscard]] bool is_double() const { return std::holds_alternative<double>(value_); }
  [[nodiscard]] bool is_string() const { return std::holds_alternative<std::string>(value_); }
  [[nodiscard]] bool is_array() const { return std::holds_alternative<Array>(value_); }
  [[nodiscard]] bool is_object() const { return std::holds_alternative<Object>(value_); }

  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::uint64_t unsigned_integer() const;
  /// An integer or a double, as a double.
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& string() const;
  [[nodiscard]] const Array& array() const;
  [[nodiscard]] const Object& object() const;
  Array& array();
  Object& object();

  /// The member called `key`; null when it is absent or this is not an object.
  const Json& operator[](std::string_view key) const;

  bool operator==(const Json& other) const;

 private:
  friend void write_json(std::string& out, const Json& value, JsonStyle style);
  std::variant<std::monostate, bool, Integer, double, std::string, Array, Object> value_;
};

}  // namespace runlock
