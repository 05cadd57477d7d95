#include "anchoring.hpp"

#include <algorithm>

#include "output.hpp"

namespace runlock::cli {

Options lock_argument() {
  return {{"LOCK", "", "a lock, or a directory with one; default: the one here"}};
}

Options calendar_option() {
  return {{"--calendar", "URL", "an OpenTimestamps calendar to use", Option::many}};
}

Options timestamp_options() {
  return calendar_option() +
         Options{
             {"--answers", "N",
              "how many calendars must answer; default: 2, or the only one named"},
             {"--tsa", "URL", "ask this RFC 3161 authority, and calendars only if they are named"}};
}

TimestampRequest read_timestamp_request(const Arguments& arguments) {
  return {arguments.all("--calendar"), arguments.count("--answers"), arguments.get("--tsa")};
}

bool any_failed(const std::vector<Anchor>& anchors) {
  return std::ranges::count(anchors, AnchorStatus::failed, &Anchor::status) > 0;
}

void print_anchors(const Arguments& arguments, const std::vector<Anchor>& anchors) {
  if (arguments.has("--json")) return print_json(to_json(anchors));
  for (const Anchor& anchor : anchors) {
    print("{}: {}: {}\n", painted(name_of(anchor.status)), anchor.file, printable(anchor.detail));
    for (const std::string& remark : anchor.remarks) print("  {}\n", printable(remark));
  }
  if (std::ranges::count(anchors, AnchorStatus::verified, &Anchor::status) == 0) return;
  print(
      "This shows that the hash existed by then, not when a run happened, nor that no other lock "
      "was anchored.\n");
}

}  // namespace runlock::cli
