#include "inputs.hpp"
#include "output.hpp"
#include "runlock/workflow/freeze.hpp"

namespace runlock::cli {
namespace {

int import_file(const Arguments& arguments) {
  const std::string spec = arguments.get("--output").value_or("instrument.yaml");
  const ImportReport imported = import_lock(
      {arguments.text("FILE"), spec, arguments.text("--root"), arguments.get("--instrument"),
       arguments.get("--version"), arguments.get("--pointer"), ledger_path(arguments)});
  if (arguments.has("--json")) {
    print_json(Json::Object{{"format", imported.format},
                            {"spec", as_utf8(spec)},
                            {"lock", as_utf8(imported.lock.native())},
                            {"digest", imported.digest.str()},
                            {"findings", to_json(imported.findings)}});
    return status::success;
  }
  print("imported {} ({}) into {} and {}\n{}\n", count_of(imported.files, "file"), imported.format,
        printable(spec), printable(imported.lock.native()), imported.digest.str());
  if (!imported.findings.empty()) {
    print("The lock keeps the recorded digests. A check now finds:\n{}",
          describe(imported.findings));
  }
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
          ledger_option() + json_option(),
      import_file};
}

}  // namespace runlock::cli
