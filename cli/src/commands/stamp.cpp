#include "inputs.hpp"
#include "output.hpp"

namespace runlock::cli {
namespace {

int stamp(const Arguments& arguments) {
  write_build_stamp(read_check_request(arguments), arguments.text("--output"),
                    arguments.get("--sources"));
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
