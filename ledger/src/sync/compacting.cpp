// Folding parcels into one. The new file is on the disk before any other is deleted, and holds all
// that they did, so compactions and syncs can go on side by side.
#include <unistd.h>

#include <set>

#include "runlock/internal/limits.hpp"
#include "runlock/internal/text.hpp"
#include "sync/parcel.hpp"

namespace runlock {
namespace {

/// What a killed writer leaves. If one is still alive after a day, its rename fails and loses
/// nothing.
void remove_stale_temporaries(const fs::path& directory) {
  std::error_code ignored;
  const auto yesterday = fs::file_time_type::clock::now() - std::chrono::hours(24);
  for (const auto& item : fs::directory_iterator(directory, ignored)) {
    if (item.path().filename().native().starts_with(".runlock-") &&
        item.last_write_time(ignored) < yesterday) {
      ::unlink(item.path().c_str());
    }
  }
}

std::vector<std::string> sound_small_parcels(const fs::path& directory, CompactReport& report) {
  std::vector<std::string> names;
  for (const std::string& name : names_in(directory)) {
    if (ParcelName::parse(name).value_or(ParcelName()).size >= 256 * limits::mebibyte) continue;
    try {
      ParcelReader(directory, name).verify();
      names.push_back(name);
    } catch (const Unusable& unusable) {
      if (unusable.file.cause != "gone") report.skipped.push_back(unusable.file);
    }
  }
  return names;
}

std::string fold(const fs::path& directory, const std::vector<std::string>& names) {
  ParcelWriter folded(directory);
  folded.add(Record::replaces, {join(names, "\n")});
  std::set<std::pair<Digest, bool>> written;
  for (const std::string& name : names) {
    ParcelReader parcel(directory, name);
    for (Record record; parcel.next(record);) {
      const auto& [first, second, request] = record.parts;
      if (record.kind == Record::replaces ||
          !written.emplace(Digest::of(record.kind + first), request.empty()).second)
        continue;
      folded.add(record.kind, {first, second, request});
    }
  }
  return folded.commit(ParcelName::parse(names.front()).value_or(ParcelName()).time);
}

}  // namespace

CompactReport SharedDirectory::compact() const {
  remove_stale_temporaries(path_);
  for (int tries = 1;; ++tries) {
    CompactReport report;
    const std::vector<std::string> names = sound_small_parcels(path_, report);
    if (names.size() < 2) return report;
    try {
      report.file = fold(path_, names);
    } catch (const Unusable& unusable) {
      if (unusable.file.cause == "gone" && tries < 3) continue;  // Another compaction took it.
      if (unusable.file.cause != "gone") report.skipped.push_back(unusable.file);
      return report;
    }
    for (const std::string& name : names) {
      if (::unlink((path_ / name).c_str()) != 0 && errno != ENOENT)
        fail_errno("delete", path_ / name);
    }
    report.folded = names.size();
    return report;
  }
}

}  // namespace runlock
