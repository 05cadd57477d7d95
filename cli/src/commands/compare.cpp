#include "inputs.hpp"
#include "output.hpp"
#include "runlock/analysis/comparison.hpp"
#include "runlock/workflow/results.hpp"
#include "verdicts.hpp"

namespace runlock::cli {
namespace {

int perform_compare(const Arguments& arguments) {
  const std::string format = read_format(arguments, {"text", "json", "markdown", "html"});
  const Ledger ledger = open_checked(ledger_path(arguments));
  const CompareRequest request{arguments.get("BASE"),       arguments.get("NEW"),
                               arguments.all("--vary"),     arguments.all("--metric"),
                               arguments.text("--cluster"), arguments.has("--allow-vouched")};
  if (format == "html") {
    const auto [answer, page] = comparison_page(ledger, request, {!arguments.has("--no-text")});
    say_if_it_has_text(page);
    write_to(stdout, page.html);
    return answer.comparable ? status::success : status::negative;
  }
  const Comparison answer = compare(ledger, request);
  format == "json"
      ? print_json(to_json(answer))
      : print("{}", describe(answer, format == "text" ? Markup::text : Markup::markdown));
  return answer.comparable ? status::success : status::negative;
}

}  // namespace

Command compare_command() {
  return {
      "compare",
      "Say whether the new side is better, by how much, and on which items",
      "A side is a run, or all reliable runs of a version, a git revision or a label. It exits 0\n"
      "only when both sides are reliable, and all that differs is under test.",
      "runlock compare --vary prompts/system.txt\nrunlock compare main --format markdown\nrunlock "
      "compare arm=a arm=b --vary models",
      Options{{"BASE", "", "default: the version before the new side"},
              {"NEW", "", "default: the last run"},
              {"--vary", "PATTERN",
               "a file, dimension or setting that is under test; or `models`, or `items`",
               Option::many},
              {"--metric", "NAME", "only this metric; the end of its name will do", Option::many},
              {"--cluster", "FIELD", "items with the same value of this field are not independent"},
              {"--format", "FORMAT",
               "text, json, markdown, or html with the items' inputs and outputs"},
              {"--no-text", "", "leave prompts and answers out of the HTML"}} +
          vouched_option() + ledger_option() + json_option(),
      perform_compare};
}

}  // namespace runlock::cli
