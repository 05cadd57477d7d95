
#include "anchoring.hpp"
#include "inputs.hpp"
#include "output.hpp"
#include "runlock/formats/plan.hpp"
#include "runlock/formats/spec.hpp"
#include "runlock/internal/inspect.hpp"
#include "runlock/internal/limits.hpp"
#include "runlock/internal/lock_files.hpp"
#include "runlock/remote/images.hpp"

namespace runlock::cli {
namespace {

void refuse_options(const Arguments& arguments, std::initializer_list<const char*> keys,
                    std::string_view why) {
  for (const char* key : keys) {
    if (arguments.has(key)) fail(ErrorCode::bad_input, "{} {}", key, why);
  }
}

void pass_on(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) say("runlock: warning: {}\n", printable(warning));
}

int report_check(const Arguments& arguments, const fs::path& lock,
                 const std::vector<Change>& changes) {
  const std::string name = shown_path(lock);
  if (arguments.has("--json")) {
    print_json(Json::Object{
        {"lock", as_utf8(name)}, {"pass", changes.empty()}, {"changes", to_json(changes)}});
  } else if (changes.empty()) {
    print("{}: {} is what the spec freezes to\n", painted("pass"), printable(name));
  } else {
    print("{}: freezing would change {}\n{}", painted("fail"), printable(name),
          describe(changes, 100));
  }
  return changes.empty() ? status::success : status::negative;
}

int report_frozen(const Arguments& arguments, const Ledger& ledger, const FreezeResult& frozen,
                  const std::string& what) {
  const std::string name = shown_path(frozen.path);
  Json::Object answer{
      {"lock", as_utf8(name)}, {"digest", frozen.digest.str()}, {"changed", frozen.changed}};
  if (!arguments.has("--json")) {
    print("{} {} in {}\n{}\n", frozen.changed ? "froze" : "unchanged:", printable(what),
          printable(name), frozen.digest.str());
  }
  std::vector<Anchor> anchors;
  if (arguments.has("--anchor")) {
    anchors = stamp_and_record(ledger, load_lock(frozen.path), read_stamp_request(arguments));
    answer["anchors"] = to_json(anchors);
  }
  arguments.has("--json") ? print_json(answer) : print_anchors(arguments, anchors);
  if (!any_failed(anchors)) return status::success;
  say("runlock: the lock is frozen, but anchoring failed; try again with `runlock anchor stamp`\n");
  return status::could_not_act;
}

int freeze_spec(const Arguments& arguments, const fs::path& spec) {
  refuse_options(arguments, {"--platform", "--engine", "--plain-http"},
                 "is for plans, and this is a spec");
  FreezeOptions options{.lock_path = lock_path_for(spec),
                        .root = arguments.text("--root"),
                        .extractors = all_extractors(read_check(arguments)),
                        .progress = progress_bar(),
                        .keep_version = arguments.get("--keep-version")};
  if (arguments.has("--output"))
    options.lock_path = arguments.text("--output") / options.lock_path.filename();
  Draft draft = draft_spec(spec, options);
  pass_on(draft.warnings);
  if (arguments.has("--check")) {
    return report_check(arguments, options.lock_path,
                        changes_on_freeze(draft.lock, load_lock(options.lock_path)));
  }
  const Lock& lock = draft.lock;
  const std::string what = fmt::format(
      "{} {} ({}{})", lock.instrument, lock.version, count_of(lock.entries.size(), "file"),
      lock.provisional.empty() ? "" : "; provisional, so no run can start");
  const Ledger ledger = Ledger::create(ledger_path(arguments));
  return report_frozen(arguments, ledger, ledger.freeze(std::move(draft), options), what);
}

int freeze_plan(const Arguments& arguments, const fs::path& path, const std::string& text) {
  refuse_options(arguments, {"--root", "--extractor", "--keep-version"},
                 "is for specs, and this is a plan");
  const PlanDraft draft = draft_plan(text, shown_path(path),
                                     image_resolver({.platform = arguments.text("--platform"),
                                                     .engine = arguments.text("--engine"),
                                                     .plain_http = arguments.all("--plain-http"),
                                                     .directory = path.parent_path()}));
  pass_on(draft.warnings);
  const fs::path directory = arguments.get("--output").value_or(path.parent_path());
  const FrozenLock on_disk = load_lock(directory / plan_lock_name);
  const std::vector<Change> changes = changes_on_freeze(draft.plan, on_disk);
  if (arguments.has("--check")) return report_check(arguments, on_disk.path, changes);
  const Ledger ledger = Ledger::create(ledger_path(arguments));
  const FreezeResult frozen = ledger.freeze(draft, directory);
  if (on_disk.plan && frozen.changed) {
    say("runlock: warning: this replaced a different plan lock\n{}", describe(changes, 20));
  }
  return report_frozen(
      arguments, ledger, frozen,
      fmt::format("{} ({})", draft.plan.plan_name, count_of(draft.plan.packs.size(), "pack")));
}

int freeze(const Arguments& arguments) {
  if (!arguments.has("--anchor"))
    refuse_options(arguments, {"--calendar", "--answers", "--tsa"}, "goes with --anchor");
  if (arguments.has("--check"))
    refuse_options(arguments, {"--anchor"}, "writes, and --check does not");
  check_stamp_request(read_stamp_request(arguments));
  const std::string reason = arguments.text("--keep-version");
  if (!arguments.has("SPEC") && reason.ends_with(".yaml") && path_exists(reason)) {
    fail(ErrorCode::bad_input, "--keep-version needs a reason, and {} is a spec",
         printable(reason));
  }
  const fs::path path = arguments.get("SPEC").value_or("instrument.yaml");
  if (!arguments.has("SPEC") && !path_exists(path)) {
    fail(ErrorCode::bad_input,
         "there is no instrument.yaml here; name a spec, or write one with `runlock init`");
  }
  const std::string text = read_file(path, limits::extractor_bytes);
  return is_plan(text, shown_path(path)) ? freeze_plan(arguments, path, text)
                                         : freeze_spec(arguments, path);
}

}  // namespace

Command freeze_command() {
  return {
      "freeze",
      "Turn a spec or a plan into a lock",
      "NAME.yaml gives NAME.lock.json and NAME.lock.sha256; a plan gives plan.lock.json and\n"
      "PLAN.sha256. Changed content under an unchanged version is refused.",
      "runlock freeze\nrunlock freeze judge.yaml --keep-version 'fixed a comment'\n"
      "runlock freeze --check\nrunlock freeze plan.yaml -o run-004 --anchor",
      Options{{"SPEC", "", "a spec or a plan; default: instrument.yaml"},
              {"-o,--output", "DIR", "where the lock goes; default: beside the spec"},
              {"--root", "DIR", "what paths are relative to; default: the lock's directory"},
              {"--check", "", "write nothing; exit 1 if the lock is not what the spec freezes to"},
              {"--keep-version", "REASON",
               "accept changed content, keeping the version and its cache"}} +
          extractor_option() +
          Options{
              {"--platform", "OS/ARCH", "whose pack manifest to read; default: linux/amd64"},
              {"--engine", "ENGINE", "take images from docker or podman, not from a registry"},
              {"--plain-http", "HOST", "a registry that may be reached without TLS", Option::many},
              {"--anchor", "", "timestamp the lock, as `anchor stamp` does"}} +
          stamping_options() + ledger_option() + json_option(),
      freeze};
}

}  // namespace runlock::cli
