#include <embedded/report.hpp>

#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/ledger_internals.hpp"

namespace runlock::cli {
namespace {

constexpr std::size_t runs_in_full = 5000;

/// Go's style writes < and > as escapes, so no text in the data can end its script element.
std::string page_for(const Json& data) {
  const auto& [html, style, script] = embedded::report;
  return fmt::format(fmt::runtime(html), fmt::arg("style", style), fmt::arg("script", script),
                     fmt::arg("data", data.dump(JsonStyle::go)));
}

int report(const Arguments& arguments) {
  const fs::path path = arguments.text("--output");
  const Ledger ledger = open_ledger(arguments);
  if (!path.extension().native().starts_with(".htm") && path != "-" &&
      (path_exists(path) || real_path(path).native().starts_with(ledger.path().native()))) {
    fail(ErrorCode::bad_input, "{} may be a ledger or other data; name a file that ends in .html",
         shown_path(path));
  }
  const std::string page = page_for(LedgerInternals::overview(ledger, runs_in_full));
  if (path == "-") {
    write_to(stdout, page);
    return status::success;
  }
  make_directories(real_path(path.parent_path()));
  StagedFile(path, page).commit();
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
