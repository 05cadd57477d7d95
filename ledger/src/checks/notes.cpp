#include "checks/notes.hpp"

#include <fcntl.h>

#include "processes/run_files.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/packing.hpp"

namespace runlock {

constexpr std::string_view notes_layout = "notes/2";

void serialize(auto& archive, LockNotes& notes) { archive(notes.entries, notes.others); }

void save_notes(const fs::path& ledger, const std::string& run, const RunNotes& notes) {
  create_run_file(run_file_path(ledger, run, ".notes"),
                  pack_values(notes_layout, notes.apparatus, notes.notes, notes.ledger));
}

std::optional<RunNotes> load_notes(const fs::path& ledger, const std::string& run) {
  const fs::path path = run_file_path(ledger, run, ".notes");
  const Descriptor file = open_run_file(path, O_RDONLY);
  if (!file) return std::nullopt;
  RunNotes notes;
  const std::string packed = read_all(file.get(), limits::lock_bytes, path.native());
  if (!unpack_values(packed, notes_layout, notes.apparatus, notes.notes, notes.ledger))
    return std::nullopt;
  return notes;
}

}  // namespace runlock
