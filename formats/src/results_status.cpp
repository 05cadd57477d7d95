#include "runlock/internal/results_status.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <re2/re2.h>
#include <unistd.h>

#include <memory>
#include <set>

#include "runlock/internal/file_digest.hpp"
#include "runlock/internal/python_json.hpp"
#include "runlock/internal/shared_library.hpp"

namespace runlock {
namespace {

/// The status and the task's id are among the first members of a log, which may be gigabytes long.
constexpr std::size_t start_of_log = 4096;

struct ZipLibrary {
  SharedLibrary library{"libarchive.so.13", "libarchive13"};
  RUNLOCK_IMPORT(archive_read_new);
  RUNLOCK_IMPORT(archive_read_free);
  RUNLOCK_IMPORT(archive_read_support_format_zip_seekable);
  RUNLOCK_IMPORT(archive_read_open_fd);
  RUNLOCK_IMPORT(archive_read_next_header);
  RUNLOCK_IMPORT(archive_read_data);
  RUNLOCK_IMPORT(archive_entry_pathname);
};

std::string task_id_in(const std::string& text) {
  static const RE2 member(R"re("task_id"\s*:\s*"([^"]*)")re", RE2::Latin1);
  std::string id;
  RE2::PartialMatch(text, member, &id);
  return id;
}

std::optional<InspectLog> log_that_starts(const std::string& text) {
  static const RE2 start(
      R"re(^\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:\s*"(\w+)"\s*,\s*"eval"\s*:)re",
      RE2::Latin1);
  std::string status;
  if (!RE2::PartialMatch(text, start, &status)) return std::nullopt;
  return InspectLog{status, task_id_in(text)};
}

/// An evaluation that was killed has its journal, and no header yet.
std::optional<InspectLog> log_in_zip(const Descriptor& file) {
  static const ZipLibrary zip;
  const std::unique_ptr<archive, int (*)(archive*)> reader(zip.archive_read_new(),
                                                           zip.archive_read_free);
  zip.archive_read_support_format_zip_seekable(reader.get());
  if (zip.archive_read_open_fd(reader.get(), file.get(), 65536) != ARCHIVE_OK) return std::nullopt;
  std::optional<InspectLog> log;
  while (true) {
    archive_entry* entry = nullptr;
    const int status = zip.archive_read_next_header(reader.get(), &entry);
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return log;
    const char* name = zip.archive_entry_pathname(entry);
    const std::string_view member = name == nullptr ? "" : name;
    if (member != "header.json" && member != "_journal/start.json") continue;
    std::string text(start_of_log, '\0');
    text.resize(
        std::max<la_ssize_t>(0, zip.archive_read_data(reader.get(), text.data(), text.size())));
    if (member == "header.json") {
      log = log_that_starts(text);
    } else if (!log) {
      log = InspectLog{"started", task_id_in(text)};
    }
  }
}

}  // namespace

std::optional<InspectLog> inspect_log_at(const fs::path& path) {
  if (path.extension() == ".eval") return log_in_zip(open_to_read(path));
  if (path.extension() != ".json") return std::nullopt;
  std::string text(start_of_log, '\0');
  text.resize(std::max<ssize_t>(0, ::read(open_to_read(path).get(), text.data(), text.size())));
  return log_that_starts(text);
}

std::optional<std::string> failure_in_metrics(std::string_view text, std::string_view source) {
  static const std::set<std::string> failures{"aborted", "canceled", "cancelled",
                                              "error",   "failed",   "failure"};
  const Json status = parse_python_json(text, source)["status"];
  if (!status.is_string() || !failures.contains(lower_case(status.string()))) return std::nullopt;
  return status.string();
}

}  // namespace runlock
