
#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/adoption.hpp"
#include "runlock/internal/file.hpp"

namespace runlock::cli {
namespace {

int init(const Arguments& arguments) {
  const fs::path spec = arguments.get("SPEC").value_or("instrument.yaml");
  if (path_exists(spec)) {
    fail(ErrorCode::bad_input, "{} exists and was left as it is; edit it, or name another spec",
         shown_path(spec));
  }
  StagedFile(spec, starter_spec(real_path(spec.parent_path()))).commit();
  if (arguments.has("--json")) {
    print_json(Json::Object{{"spec", as_utf8(spec.native())}});
  } else {
    print("wrote {0}\nReview it, then run `runlock freeze{1}`.\n", printable(spec.native()),
          arguments.has("SPEC") ? ' ' + printable(spec.native()) : "");
  }
  return status::success;
}

}  // namespace

Command init_command() {
  return {"init",
          "Write a starter spec from what is in the directory",
          "",
          "runlock init\nrunlock init judge.yaml",
          Options{{"SPEC", "", "the file to write; default: instrument.yaml"}} + json_option(),
          init};
}

}  // namespace runlock::cli
