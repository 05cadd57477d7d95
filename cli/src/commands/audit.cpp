
#include "inputs.hpp"
#include "output.hpp"
#include "runlock/internal/file.hpp"
#include "runlock/internal/limits.hpp"

namespace runlock::cli {
namespace {

/// From the saved output of an audit, as text or JSON, or from a list with one on each line.
std::vector<std::string> saved_heads(const fs::path& path) {
  const std::string name = shown_path(path);
  const std::string bytes = read_file(path, limits::payload_bytes);
  refuse_utf16(bytes, name);
  const std::string text = with_plain_line_ends(bytes);
  std::vector<std::string> heads;
  if (trim(text).starts_with('{')) {
    const Json saved = Json::parse(text, name)["heads"];
    for (const Json& head : saved.is_array() ? saved.array() : Json::Array())
      heads.push_back(head.string());
  } else {
    for (const std::string_view line : split(text, '\n')) {
      if (trim(line).starts_with("sha256:"))
        heads.emplace_back(trim(line.substr(0, line.find('#'))));
    }
  }
  for (const std::string& head : heads) {
    if (!Digest::parse(head))
      fail(ErrorCode::bad_input, "{}: '{}' is not an event's hash", name, printable(head));
  }
  if (heads.empty())
    fail(ErrorCode::bad_input,
         "{} holds no heads, or is not as an audit wrote it; save them with `runlock audit > FILE`",
         name);
  return heads;
}

/// A file that is too damaged to open is still an audit's finding.
Json audit_of(const Arguments& arguments, const std::vector<std::string>& heads) {
  try {
    return open_ledger(arguments).audit(heads);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::ledger_damaged) throw;
    return Json::Object{{"pass", false},      {"problems", Json::Array{as_utf8(error.what())}},
                        {"problem_count", 1}, {"heads", Json::Array()},
                        {"events", 0},        {"blobs", 0},
                        {"entries", 0}};
  }
}

int audit(const Arguments& arguments) {
  const auto against = arguments.get("--against");
  const Json result =
      audit_of(arguments, against ? saved_heads(*against) : std::vector<std::string>());
  const bool passed = result["pass"].boolean();
  if (arguments.has("--json")) {
    print_json(result);
  } else if (passed) {
    print("{}: {}, {} and {} agree with their hashes and the derived tables\nheads:\n",
          painted("pass"), count_of(result["events"].integer(), "event"),
          count_of(result["blobs"].integer(), "blob"),
          count_of(result["entries"].integer(), "cache entry"));
    for (const Json& head : result["heads"].array()) print("  {}\n", cell(head));
  } else {
    print("{}: {}\n", painted("fail"), count_of(result["problem_count"].integer(), "problem"));
    for (const Json& problem : result["problems"].array()) print("  {}\n", cell(problem));
  }
  return passed ? status::success : status::negative;
}

}  // namespace

Command audit_command() {
  return {
      "audit",
      "Check the ledger's file, hashes, links and derived tables",
      "It finds accidents. Whoever can write the file can write a history that passes.",
      "runlock audit > heads.txt\nrunlock audit --against heads.txt",
      Options{{"--against", "FILE", "an earlier audit's output, whose heads must still be there"}} +
          ledger_option() + json_option(),
      audit};
}

}  // namespace runlock::cli
