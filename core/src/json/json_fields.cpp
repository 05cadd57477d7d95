#include "json/json_fields.hpp"

#include <algorithm>

#include "runlock/internal/json_io.hpp"
#include "runlock/internal/text.hpp"

namespace runlock {

JsonFields::JsonFields(const Source& source, const Json& value, std::vector<std::string> path)
    : source_(source), value_(value), path_(std::move(path)) {
  if (!value.is_object()) refuse("", "expected an object");
}

void JsonFields::allow(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, member] : value_.object()) {
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) {
      refuse(key, fmt::format("unknown field '{}'", key));
    }
  }
}

void JsonFields::refuse(std::string_view key, std::string_view why) const {
  std::vector<std::string> path = path_;
  if (value_.is_object() && value_.object().contains(key)) path.emplace_back(key);
  fail(ErrorCode::bad_input, "{}:{}: {}", printable(source_.name), json_line_of(source_.text, path),
       printable(why));
}

const Json& JsonFields::need(std::string_view key, bool (Json::*test)() const,
                             std::string_view type) const {
  const Json& member = value_[key];
  if (!(member.*test)()) refuse(key, fmt::format("'{}' must be {}", key, type));
  return member;
}

const std::string& JsonFields::required_text(std::string_view key) const {
  const std::string& text = need(key, &Json::is_string, "a string").string();
  if (trim(text).empty()) refuse(key, fmt::format("'{}' is empty", key));
  return text;
}

std::string JsonFields::text(std::string_view key) const {
  return value_[key].is_null() ? "" : need(key, &Json::is_string, "a string").string();
}

std::int64_t JsonFields::count(std::string_view key) const {
  const Json& member = need(key, &Json::is_integer, "a whole number");
  const std::string digits = member.dump();
  if (digits[0] == '-' || digits.size() > 18) refuse(key, fmt::format("'{}' is out of range", key));
  return member.integer();
}

std::vector<std::string> JsonFields::texts(std::string_view key) const {
  std::vector<std::string> out;
  if (value_[key].is_null()) return out;
  for (const Json& item : need(key, &Json::is_array, "an array").array()) {
    if (!item.is_string()) refuse(key, fmt::format("'{}' must hold only strings", key));
    out.push_back(item.string());
  }
  return out;
}

std::map<std::string, std::string> JsonFields::text_map(std::string_view key) const {
  std::map<std::string, std::string> out;
  const JsonFields members = object(key);
  for (const std::string& name : members.keys()) {
    out[name] = members.need(name, &Json::is_string, "a string").string();
  }
  return out;
}

JsonFields JsonFields::object(std::string_view key) const {
  static const Json empty = Json::Object();
  std::vector<std::string> path = path_;
  path.emplace_back(key);
  return {source_, value_[key].is_null() ? empty : value_[key], std::move(path)};
}

std::vector<std::string> JsonFields::keys() const {
  std::vector<std::string> out;
  for (const auto& [key, member] : value_.object()) out.push_back(key);
  return out;
}

}  // namespace runlock
