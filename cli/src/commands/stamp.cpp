
#include "runlock/internal/stamp.hpp"

#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/limits.hpp"

namespace runlock::cli {
namespace {

/// C that is also C++. `retain` keeps the linker from dropping bytes that nothing refers to.
std::string source_for(const Stamp& stamp) {
  std::string literal;
  for (const char c : stamp_bytes(stamp))
    literal += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  return fmt::format(
      "/* Written by `runlock stamp`. */\n"
      "__attribute__((used, retain)) static const char runlock_stamp[] = \"{}\";\n",
      literal);
}

/// A file that would not change keeps its time, so the build has nothing to do.
void write_if_changed(const fs::path& path, const std::string& text) {
  make_directories(real_path(path.parent_path()));
  if (read_file_if_present(path, limits::mebibyte) != text) StagedFile(path, text).commit();
}

int stamp(const Arguments& arguments) {
  const Stamp made = make_stamp(load_lock(arguments.text("--lock"), arguments.text("--root")),
                                read_check(arguments));
  if (const auto path = arguments.get("--sources"))
    write_if_changed(*path, made.sources.value_or(Digest()).str() + '\n');
  write_if_changed(arguments.text("--output"), source_for(made));
  return status::success;
}

}  // namespace

Command stamp_command() {
  return {
      "stamp",
      "Write the C source of a build stamp, for --binary",
      "Run it before every build, and link the result in. CMake's runlock_stamp() does both.",
      "runlock stamp -o stamp.c && cc harness.c stamp.c -o harness",
      Options{
          {"-o,--output", "FILE", "the source to write", Option::required},
          {"--sources", "FILE", "also write a file that changes only when a harness source does"},
          {"--lock", "FILE", "default: the lock here"},
          {"--root", "DIR", "what locked paths are relative to; default: the lock's directory"}} +
          extractor_option(),
      stamp};
}

}  // namespace runlock::cli
