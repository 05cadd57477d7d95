
#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/adoption.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/lock_files.hpp"

namespace runlock::cli {
namespace {

int import_file(const Arguments& arguments) {
  const fs::path source = arguments.text("FILE");
  const fs::path spec = arguments.get("--output").value_or("instrument.yaml");
  const fs::path lock_path = lock_path_for(spec);
  const Imported imported = import_digests(
      read_file(source, limits::lock_bytes), shown_path(source),
      {arguments.get("--root").value_or(spec.parent_path()), arguments.get("--instrument"),
       arguments.get("--version"), arguments.get("--pointer")});
  // A lock from Go may be in its place already, and lack only the spec and the hash file.
  const bool in_place =
      real_path(source) == real_path(lock_path) && load_lock(lock_path).lock == imported.lock;
  for (const fs::path& path : {spec, lock_path, hash_path_for(lock_path, false)}) {
    if (!path_exists(path) || (in_place && path == lock_path)) continue;
    fail(ErrorCode::bad_input, "{} exists; name another spec with -o", shown_path(path));
  }
  StagedLock lock(lock_path, lock_text(imported.lock), false);
  StagedFile(spec, imported.spec).commit();
  lock.commit();

  const Findings findings =
      verify({load_lock(lock_path, arguments.text("--root"))}, read_check(arguments));
  const std::string digest = lock_digest(imported.lock).str();
  if (arguments.has("--json")) {
    print_json(Json::Object{{"format", imported.format},
                            {"spec", as_utf8(spec.native())},
                            {"lock", as_utf8(lock_path.native())},
                            {"digest", digest},
                            {"findings", to_json(findings)}});
    return status::success;
  }
  print("imported {} ({}) into {} and {}\n{}\n", count_of(imported.lock.entries.size(), "file"),
        imported.format, printable(spec.native()), printable(lock_path.native()), digest);
  if (!findings.empty())
    print("The lock keeps the recorded digests. A check now finds:\n{}", describe(findings));
  return status::success;
}

}  // namespace

Command import_command() {
  return {
      "import",
      "Turn recorded digests into a spec and a lock",
      "It reads a Go instrumentlock lock, a sha256sum file, a CoinVault source lock, or a map\n"
      "of paths to digests in a YAML or JSON snapshot. The digests are kept as recorded.",
      "runlock import SHA256SUMS --instrument judge --version v1\n"
      "runlock import snapshot.yaml --pointer /sources -o judge.yaml",
      Options{{"FILE", "", "what to import", Option::required},
              {"-o,--output", "SPEC", "the spec to write; default: instrument.yaml"},
              {"--pointer", "POINTER", "where a snapshot has its map, as a JSON pointer"},
              {"--instrument", "NAME", "default: the directory's name"},
              {"--version", "VERSION", "default: v1"},
              {"--root", "DIR", "what the paths are relative to; default: the spec's directory"}} +
          json_option(),
      import_file};
}

}  // namespace runlock::cli
