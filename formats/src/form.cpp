#include "form.hpp"

#include <algorithm>

#include "yaml_scalars.hpp"

namespace runlock {

std::string Reporter::at(const yaml::Node& node) const {
  return fmt::format("{}:{}", source, node.line);
}

void Reporter::complain(const yaml::Node& node, std::string_view what) const {
  problems.add(at(node), what);
}

Form::Form(const yaml::Node& node, const Reporter& reporter, std::string_view what,
           const std::vector<std::string>& keys)
    : node_(node), reporter_(reporter) {
  if (!node.is_mapping()) {
    reporter.complain(node, fmt::format("{} must be a mapping{}{}", what,
                                        keys.empty() ? "" : " of ", join(keys, ", ")));
  }
  for (const auto& [key, value] : node.members) {
    if (keys.empty() || std::find(keys.begin(), keys.end(), key->text) != keys.end()) continue;
    reporter.complain(*key, fmt::format("unknown key '{}' in {}{}", key->text, what,
                                        suggestion(key->text, keys)));
  }
}

const yaml::Node* Form::find(std::string_view key) const {
  const yaml::Node* value = node_.find(key);
  return value == nullptr || yaml::is_null(*value) ? nullptr : value;
}

void Form::complain(std::string_view key, std::string_view what) const {
  const yaml::Node* value = node_.find(key);
  if (node_.is_mapping()) reporter_.complain(value != nullptr ? *value : node_, what);
}

std::string Form::text_of(const yaml::Node& value, std::string_view key) const {
  if (!value.is_scalar()) {
    reporter_.complain(value, fmt::format("'{}' must be text; put quotes around it", key));
  } else if (!value.tag.empty() && value.tag != "tag:yaml.org,2002:str") {
    reporter_.complain(value,
                       fmt::format("'{}' starts with a YAML tag; put quotes around it", key));
  }
  return value.text;
}

std::string Form::text(std::string_view key) const {
  const yaml::Node* value = find(key);
  return value == nullptr ? "" : text_of(*value, key);
}

std::string Form::required_text(std::string_view key) const {
  const yaml::Node* value = node_.find(key);
  if (value == nullptr || (value->is_scalar() && value->tag.empty() && trim(value->text).empty())) {
    complain(key, fmt::format("'{}' is required", key));
    return "";
  }
  return text_of(*value, key);
}

bool Form::flag(std::string_view key, bool absent) const {
  const yaml::Node* value = find(key);
  const auto read = value == nullptr ? absent : yaml::boolean_of(*value);
  if (!read) complain(key, fmt::format("'{}' must be true or false", key));
  return read.value_or(absent);
}

std::vector<std::string> Form::texts(std::string_view key) const {
  const yaml::Node* value = find(key);
  if (value != nullptr && value->is_scalar()) return {text_of(*value, key)};
  std::vector<std::string> out;
  for (const yaml::NodePtr& item : list(key)) out.push_back(text_of(*item, key));
  return out;
}

std::map<std::string, std::string> Form::text_map(std::string_view key) const {
  std::map<std::string, std::string> out;
  for (const auto& [name, value] : members(key)) out[name->text] = text_of(*value, name->text);
  return out;
}

std::vector<yaml::NodePtr> Form::list(std::string_view key) const {
  const yaml::Node* value = find(key);
  if (value == nullptr) return {};
  if (!value->is_sequence()) complain(key, fmt::format("'{}' must be a list", key));
  return value->items;
}

std::vector<std::pair<yaml::NodePtr, yaml::NodePtr>> Form::members(std::string_view key) const {
  return form(key, {}).node().members;
}

Form Form::form(std::string_view key, const std::vector<std::string>& keys) const {
  static const yaml::Node empty{.kind = yaml::Node::Kind::mapping};
  const yaml::Node* value = find(key);
  return {value != nullptr ? *value : empty, reporter_, fmt::format("'{}'", key), keys};
}

Json Form::typed(std::string_view key) const {
  const yaml::Node* value = find(key);
  return value == nullptr ? Json() : typed_value(*value);
}

Json Form::typed_value(const yaml::Node& value) const {
  if (value.is_scalar()) {
    const yaml::Typed read = yaml::typed(value);
    if (!read.value) {
      reporter_.complain(value, fmt::format("JSON cannot hold {}; put quotes around it",
                                            trim(value.tag + " " + value.text)));
    } else if (read.differs_in_1_2 && reporter_.warnings != nullptr) {
      const std::string warning =
          fmt::format("{}: {} is read as {}, as PyYAML does; YAML 1.2 reads it otherwise",
                      reporter_.at(value), value.text, read.value->dump());
      auto& warnings = *reporter_.warnings;
      if (warnings.size() < 100 && std::count(warnings.begin(), warnings.end(), warning) == 0) {
        warnings.push_back(warning);
      }
    }
    return read.value;
  }
  if (!value.tag.empty()) reporter_.complain(value, "JSON cannot hold the tag " + value.tag);
  Json out = value.is_sequence() ? Json(Json::Array()) : Json(Json::Object());
  for (const yaml::NodePtr& item : value.items) out.array().push_back(typed_value(*item));
  for (const auto& [key, member] : value.members) {
    if (yaml::typed(*key).value != Json(key->text)) {
      reporter_.complain(*key,
                         fmt::format("the key {} is not text; put quotes around it", key->text));
    }
    out.object()[key->text] = typed_value(*member);
  }
  return out;
}

std::int64_t Form::integer(std::string_view key, std::int64_t absent, std::int64_t least) const {
  const Json value = typed(key);
  if (value.is_null()) return absent;
  if (value.is_integer() && value.dump().size() <= 18 && value.integer() >= least) {
    return value.integer();
  }
  complain(key, fmt::format("'{}' must be a whole number, at least {}", key, least));
  return absent;
}

}  // namespace runlock
