#include "inputs.hpp"
#include "output.hpp"
#include "runlock/workflow/upkeep.hpp"

namespace runlock::cli {
namespace {

int report(const Arguments& arguments) {
  const fs::path path = arguments.text("--output");
  const Ledger ledger = open_ledger(arguments);
  if (path == "-") {
    write_to(stdout, html_report(ledger));
    return status::success;
  }
  write_html_report(ledger, path);
  if (arguments.has("--json")) {
    print_json(Json::Object{{"report", as_utf8(path.native())}});
  } else {
    print("wrote {}\n", printable(path.native()));
  }
  return status::success;
}

}  // namespace

Command report_command() {
  return {"report",
          "Write the ledger as one self-contained HTML page",
          "",
          "runlock report -o report.html",
          Options{{"-o,--output", "FILE", "the page to write; - for standard output",
                   Option::required}} +
              ledger_option() + json_option(),
          report};
}

}  // namespace runlock::cli
