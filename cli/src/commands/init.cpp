#include "inputs.hpp"
#include "output.hpp"
#include "runlock/workflow/freeze.hpp"

namespace runlock::cli {
namespace {

int init(const Arguments& arguments) {
  const fs::path spec = arguments.get("SPEC").value_or("instrument.yaml");
  write_starter_spec(spec);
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
