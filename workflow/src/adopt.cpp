// The two ways to a first spec: from what is in a directory, and from recorded digests.
#include <runlock/internal/ledger_internals.hpp>

#include "runlock/formats/extractors.hpp"
#include "runlock/internal/adoption.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runlock/workflow/freeze.hpp"

namespace runlock {

void write_starter_spec(const fs::path& spec) {
  if (path_exists(spec)) {
    fail(ErrorCode::bad_input, "{} exists and was left as it is; edit it, or name another spec",
         shown_path(spec));
  }
  StagedFile(spec, starter_spec(real_path(spec.parent_path()))).commit();
}

ImportReport import_lock(const ImportRequest& request) {
  const fs::path& spec = request.spec;
  const fs::path lock_path = lock_path_for(spec);
  const Imported imported =
      import_digests(read_file(request.source, limits::lock_bytes), shown_path(request.source),
                     {request.root.empty() ? spec.parent_path() : request.root, request.instrument,
                      request.version, request.pointer});
  // A lock from Go may be in its place already, and lack only the spec and the hash file.
  const bool in_place = real_path(request.source) == real_path(lock_path) &&
                        load_lock(lock_path).lock == imported.lock;
  for (const fs::path& path : {spec, lock_path, hash_path_for(lock_path, false)}) {
    if (!path_exists(path) || (in_place && path == lock_path)) continue;
    fail(ErrorCode::bad_input, "{} exists; name another spec with -o", shown_path(path));
  }
  if (path_exists(request.ledger)) {
    try {
      LedgerInternals::require_version_free(Ledger::open(request.ledger), imported.lock);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::version_conflict) throw;
      const std::string_view conflict = error.what();
      fail(error.code(), "{}\nImport it under a new version, with --version.",
           conflict.substr(0, conflict.rfind('\n')));
    }
  }
  StagedLock lock(lock_path, lock_text(imported.lock), false);
  StagedFile(spec, imported.spec).commit();
  lock.commit();
  return {imported.format, lock_path, lock_digest(imported.lock), imported.lock.entries.size(),
          verify({load_lock(lock_path, request.root)}, {.extractors = builtin_extractors()})};
}

}  // namespace runlock
