#include "runs/served_list.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "cache/entries.hpp"
#include "runs/run_files.hpp"

namespace runlock {

bool ServedList::add(const fs::path& ledger, const std::string& run, std::string_view list) {
  const std::lock_guard locked(guard_);
  std::string fresh;
  for (; !list.empty(); list.remove_prefix(listed_entry_bytes)) {
    std::uint64_t start = 0;
    std::memcpy(&start, &list[listed_entry_bytes - Digest::size], sizeof start);
    if (listed_.insert(start).second) fresh += list.substr(0, listed_entry_bytes);
  }
  if (fresh.empty()) return true;
  if (!file_) {
    const fs::path path = run_file_path(ledger, run, ".served");
    file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  }
  return ::write(file_.get(), fresh.data(), fresh.size()) == std::ssize(fresh);
}

void ServedList::close() {
  const std::lock_guard locked(guard_);
  file_.close();
  listed_ = {};
}

void create_served_list(const fs::path& ledger, const std::string& run) {
  create_run_file(run_file_path(ledger, run, ".served"), 0666, "");
}

std::optional<std::string> read_served_list(const fs::path& ledger, const std::string& run,
                                            std::int64_t skipped) {
  const fs::path path = run_file_path(ledger, run, ".served");
  const Descriptor file = open_run_file(path, O_RDONLY);
  if (!file) return std::nullopt;
  const off_t start = ::lseek(file.get(), skipped * off_t{listed_entry_bytes}, SEEK_CUR);
  const off_t bytes = std::max<off_t>(0, ::lseek(file.get(), 0, SEEK_END) - start);
  std::string list(bytes - bytes % listed_entry_bytes, '\0');
  if (::pread(file.get(), list.data(), list.size(), start) != std::ssize(list))
    fail_errno("read", path);
  return list;
}

ServedEntries entries_served_to(Connection& connection, const std::string& run) {
  ServedEntries served;
  const auto add = [&](std::string_view list) {
    for_each_listed(list, [&](std::int64_t locator, Blob hash) {
      const std::optional<std::int64_t> id = find_entry(connection, locator, hash);
      id ? served.ids.push_back(*id) : static_cast<void>(++served.missing);
    });
  };
  std::int64_t listed = 0;
  for (const Event& event : events_of(connection, run)) {
    const auto* check = event.as<LaterCheck>();
    if (check == nullptr) continue;
    if (check->served) add(read_blob(connection, *check->served));
    listed = std::max(listed, check->served_count.value_or(0));
    if (event.as<PostflightEvent>() != nullptr && check->served_count.value_or(-1) >= 0) {
      served.is_complete = true;
    }
  }
  add(read_served_list(connection.path(), run, listed).value_or(""));
  return served;
}

std::vector<std::int64_t> answers_of(Connection& connection, const std::string& run) {
  std::vector<std::int64_t> ids = entries_served_to(connection, run).ids;
  Query written = connection.query("SELECT id FROM entries WHERE run = ? AND NOT held", run);
  while (written.next()) ids.push_back(written.integer(0));
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace runlock
