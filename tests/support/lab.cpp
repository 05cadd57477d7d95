#include "lab.hpp"

#include <sqlite3.h>

#include <fstream>
#include <runlock/core/key.hpp>
#include <runlock/formats/extractors.hpp>
#include <runlock/formats/spec.hpp>
#include <runlock/internal/limits.hpp>
#include <runlock/internal/sha256.hpp>
#include <runlock/internal/text.hpp>

namespace runlock::test {

Lab::Lab() : root_(real_path(fs::temp_directory_path()) / ("runlock-" + to_hex(random_bytes(8)))) {
  make_directories(root_);
}

Lab::~Lab() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void Lab::write(const fs::path& name, std::string_view content) const {
  make_directories((root_ / name).parent_path());
  std::ofstream(root_ / name, std::ios::binary) << content;
}

std::string Lab::read(const fs::path& name) const {
  return read_file(root_ / name, limits::lock_bytes);
}

FrozenLock Lab::freeze(std::string_view spec) const {
  if (spec.empty()) {
    write("prompt.txt", "frozen");
    spec = "{instrument: judge, version: v1, files: [{role: prompt-asset, path: prompt.txt}]}";
  }
  write("instrument.yaml", spec);
  FreezeOptions options{.extractors = builtin_extractors()};
  Draft draft = draft_spec(root_ / "instrument.yaml", options);
  return load_lock(ledger().freeze(std::move(draft), options).path);
}

std::string Lab::sql(const std::string& statement, const fs::path& name) const {
  sqlite3* database = nullptr;
  sqlite3_open((root_ / name).c_str(), &database);
  std::optional<std::string> first;
  const auto take = [](void* into, int /*count*/, char** values, char** /*names*/) {
    auto& value = *static_cast<std::optional<std::string>*>(into);
    if (!value) value = values[0] == nullptr ? "NULL" : values[0];
    return 0;
  };
  if (sqlite3_exec(database, statement.c_str(), take, &first, nullptr) != SQLITE_OK) {
    first = sqlite3_errmsg(database);
  }
  sqlite3_close(database);
  return first.value_or("");
}

Measurement item(int number) { return {"step", "model", payload_digest(number)}; }

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return fmt::format("{}: {}", name_of(error.code()), error.what());
  }
  return "no error";
}

Json vectors(const char* name) {
  const std::string text = read_file(fs::path(RUNLOCK_VECTORS) / name, limits::mebibyte);
  if (fs::path(name).extension() == ".json") return Json::parse(text);
  Json::Array lines;
  for (const std::string_view line : split(trim(text), '\n')) lines.push_back(Json::parse(line));
  return lines;
}

int rounds(int quick, int thorough) {
  return std::getenv("RUNLOCK_STRESS") == nullptr ? quick : thorough;
}

}  // namespace runlock::test
