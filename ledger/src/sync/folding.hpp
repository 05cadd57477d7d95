#pragma once

#include <chrono>

#include "records/tombstones.hpp"
#include "sync/parcel.hpp"

namespace runlock {

/// The digest of the part of a record that is purged, if any is.
std::optional<Digest> tombstone_over(const Record& record, const Tombstones& tombstones);

/// Replaces parcels by one, which has all that they hold except what is purged, and returns its
/// name. It is on the disk before any of them is deleted, so syncs can go on meanwhile.
std::string fold(const fs::path& directory, const std::vector<std::string>& names,
                 Tombstones tombstones = {});

/// Deletes what killed writers have left, if it has not been written to for so long. The rename of
/// a writer that is still alive then fails, and loses nothing.
void remove_temporaries(const fs::path& directory, std::chrono::minutes age);

}  // namespace runlock
