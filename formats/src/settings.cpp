#include <algorithm>
#include <charconv>
#include <cmath>
#include <runlock/formats/settings.hpp>
#include <runlock/internal/file.hpp>
#include <runlock/internal/text.hpp>

namespace runlock {
namespace {

template <typename Number>
Number number_for(const Setting& setting, const std::string& text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (stop == end && error == std::errc() && !text.starts_with('-') && std::isfinite(number))
    return number;
  fail(ErrorCode::bad_input, "--{} needs a {}number from 0 up, not '{}'", setting.option,
       setting.kind == Setting::count ? "whole " : "", printable(text));
}

}  // namespace

const Setting& setting_named(std::string_view name) {
  const auto found = std::ranges::find(run_settings(), name, &Setting::name);
  if (found != run_settings().end()) return *found;
  std::vector<std::string> names;
  for (const Setting& setting : run_settings()) names.emplace_back(setting.name);
  fail(ErrorCode::bad_input, "there is no setting '{}'{}", printable(name),
       suggestion(name, names));
}

void Settings::set(std::string_view name, std::vector<std::string> texts, fs::path directory) {
  const Setting::Kind kind = setting_named(name).kind;
  if (kind == Setting::text && (texts.empty() || texts[0].empty())) return;
  values_[std::string(name)] = {std::move(texts), std::move(directory)};
  if (kind == Setting::number) static_cast<void>(number(name));
  if (kind == Setting::count) static_cast<void>(count(name));
  if (kind == Setting::pairs) static_cast<void>(pairs(name));
}

void Settings::turn_off(std::string_view name) { off_.emplace(setting_named(name).name); }

Settings Settings::over(const Settings& file, bool is_outermost) const {
  Settings all = *this;
  for (const auto& [name, given] : file.values_) {
    const Setting& setting = setting_named(name);
    if (is_off(name) || (setting.has(Setting::outermost) && !is_outermost)) continue;
    const auto [own, is_new] = all.values_.emplace(name, given);
    if (!is_new && setting.has(Setting::adds))
      std::ranges::copy(given.texts, std::back_inserter(own->second.texts));
  }
  return all;
}

const Settings::Given* Settings::find(std::string_view name) const {
  const auto found = values_.find(setting_named(name).name);
  return found == values_.end() ? nullptr : &found->second;
}

std::vector<std::string> Settings::texts(std::string_view name) const {
  return has(name) ? find(name)->texts : std::vector<std::string>();
}

std::string Settings::text(std::string_view name) const {
  const std::vector<std::string> all = texts(name);
  return all.empty() ? "" : all.back();
}

fs::path Settings::directory(std::string_view name) const {
  if (!has(name)) return {};
  return find(name)->directory.empty() ? real_path(".") : find(name)->directory;
}

fs::path Settings::path(std::string_view name) const {
  return has(name) ? directory(name) / text(name) : fs::path();
}

std::optional<double> Settings::number(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return number_for<double>(setting_named(name), text(name));
}

std::optional<std::uint64_t> Settings::count(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  return number_for<std::uint64_t>(setting_named(name), text(name));
}

std::map<std::string, std::string> Settings::pairs(std::string_view name) const {
  return pairs_in(texts(name), fmt::format("--{}", setting_named(name).option));
}

std::map<std::string, std::string> pairs_in(const std::vector<std::string>& texts,
                                            std::string_view option) {
  std::map<std::string, std::string> found;
  for (const std::string& pair : texts) {
    const auto equals = pair.find('=');
    if (equals == std::string::npos || equals == 0) {
      fail(ErrorCode::bad_input, "{} needs NAME=VALUE, not '{}'", option, printable(pair));
    }
    const std::string value = pair.substr(equals + 1);
    const auto known = found.emplace(pair.substr(0, equals), value).first;
    if (known->second != value) {
      fail(ErrorCode::bad_input, "{} gives '{}' two values; keep one", option,
           printable(known->first));
    }
  }
  return found;
}

}  // namespace runlock
