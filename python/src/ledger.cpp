#include "runlock/ledger/ledger.hpp"

#include <algorithm>

#include "binding.hpp"
#include "runlock/workflow/freeze.hpp"
#include "runlock/workflow/run.hpp"

namespace runlock::python {
namespace {

namespace fs = std::filesystem;
using Path = std::optional<fs::path>;
using Text = std::optional<std::string>;
using Labels = std::map<std::string, std::string>;
using Words = std::vector<std::string>;

// Reports cross as JSON text.
std::string text_of(const Verdict& verdict) {
  return Json(Json::Object{{"findings", to_json(verdict.findings)},
                           {"attribution", name_of(verdict.attribution)},
                           {"reason", verdict.reason}})
      .dump();
}

std::tuple<fs::path, std::string, bool> freeze_file(const fs::path& spec, const Path& output,
                                                    const fs::path& root, const CheckOptions& check,
                                                    const Text& keep_version,
                                                    const fs::path& ledger, bool force,
                                                    Notices& notices) {
  const FreezeReport frozen = freeze({.spec = spec,
                                      .output = output,
                                      .ledger = ledger,
                                      .root = root,
                                      .check = check,
                                      .keep_version = keep_version,
                                      .force = force},
                                     notices.gatherer());
  return {frozen.path, frozen.digest.str(), frozen.changed};
}

Run begin(std::vector<fs::path> locks, fs::path root, CheckOptions check, Labels labels,
          Words command, const Text& cache, fs::path ledger, std::optional<Run> outer,
          std::map<fs::path, std::string> stale_modules, Notices& notices) {
  RunOptions options{.check = std::move(check),
                     .labels = std::move(labels),
                     .command = std::move(command),
                     .cache = parse_cache_mode(cache.value_or("use")),
                     .stale_modules = std::move(stale_modules)};
  Run run = begin_run({std::move(locks), std::move(root), std::move(options), std::move(ledger),
                       std::move(outer), !cache},
                      notices.gatherer());
  tell_preflight(run, notices.gatherer());
  return run;
}

/// The directories that hold the files of one of a run's locks: its copy, if any, and its root.
std::vector<fs::path> roots_of(const Run& run, const Text& instrument) {
  const Apparatus& apparatus = run.apparatus();
  const auto found = std::ranges::find(apparatus.locks, instrument, &FrozenLock::instrument);
  const std::size_t lock = found == apparatus.locks.end() ? 0 : found - apparatus.locks.begin();
  if (apparatus.copies.empty()) return {apparatus.locks[lock].root};
  return {apparatus.copies[lock], apparatus.locks[lock].root};
}

std::vector<fs::path> locked_python_files(const Run& run) {
  std::vector<fs::path> files;
  for (const FrozenLock& frozen : run.locks()) {
    if (!frozen.lock) continue;
    for (const Entry& entry : frozen.lock->entries) {
      if (entry.path.ends_with(".py")) files.push_back(frozen.root / entry.path);
    }
  }
  return files;
}

void bind_run(py::module_& module) {
  py::class_<Run>(module, "Run")
      .def_property_readonly("id", &Run::id)
      .def_property_readonly("refused", &Run::refused)
      .def("preflight", [](const Run& run) { return to_json(run.preflight()).dump(); })
      .def("refusal", describe_refusal)
      .def(
          "apparatus", [](const Run& run) { return run.apparatus(); }, Unlocked())
      .def("environment",
           [](const Run& run) {
             const auto variables = unlocked([&] { return run.environment(); });
             return std::map<std::string, py::bytes>(variables.begin(), variables.end());
           })
      .def("root", &Run::root, Unlocked())
      .def("roots", roots_of, Unlocked())
      .def("locked_python_files", locked_python_files, Unlocked())
      .def("follows_first_release", &Run::follows_first_release, Unlocked())
      .def(
          "lock_digests",
          [](const Run& run) {
            Words digests;
            for (const FrozenLock& lock : run.locks())
              digests.push_back(Digest::of(lock.document).str());
            return digests;
          },
          Unlocked())
      .def("cache", &Run::cache)
      .def(
          "checkpoint", [](const Run& run) { return text_of(run.checkpoint()); }, Unlocked())
      .def(
          "finish",
          [](const Run& run, std::optional<int> exit_code, std::optional<int> signal,
             std::string exception) {
            return text_of(run.finish({exit_code, signal, std::move(exception)}));
          },
          Unlocked());
}

void bind_reports(py::class_<Ledger>& ledger) {
  ledger
      .def(
          "runs",
          [](const Ledger& l, Words attributions, Words states, Text instrument, Text version,
             Text digest, Labels labels, Text since, Text until, Text finding, Text path,
             std::optional<std::size_t> limit) {
            return l
                .runs({std::move(attributions), std::move(states), std::move(instrument),
                       std::move(version), std::move(digest), std::move(labels), std::move(since),
                       std::move(until), std::move(finding), std::move(path), limit})
                .dump();
          },
          Unlocked())
      .def(
          "show", [](const Ledger& l, const std::string& run) { return l.show(run).dump(); },
          Unlocked())
      .def(
          "compare",
          [](const Ledger& l, const std::string& a, const std::string& b) {
            return l.compare(a, b).dump();
          },
          Unlocked())
      .def(
          "explain",
          [](const Ledger& l, const std::string& run, const Measurement& m) {
            return l.explain(run, m).dump();
          },
          Unlocked())
      .def(
          "cache_stats", [](const Ledger& l) { return l.cache_stats().dump(); }, Unlocked())
      .def(
          "audit", [](const Ledger& l, const Words& heads) { return l.audit(heads).dump(); },
          Unlocked())
      .def(
          "log",
          [](const Ledger& l, const Text& run) {
            Json::Array events;
            l.log(run, [&](const Json& event) { events.push_back(event); });
            return Json(std::move(events)).dump();
          },
          Unlocked());
}

}  // namespace

void bind_ledger(py::module_& module) {
  bind_run(module);
  module.def("freeze", freeze_file, Unlocked());
  module.def("begin", begin, Unlocked());
  module.def("run_in_environment", run_in_environment);

  py::class_<Ledger> ledger(module, "Ledger");
  ledger.def_static("locate", Ledger::locate)
      .def_static("open", Ledger::open, Unlocked())
      .def_property_readonly("path", &Ledger::path)
      .def(
          "join",
          [](const Ledger& l, const std::string& run, const CheckOptions& check) {
            return l.join(run, check);
          },
          Unlocked())
      .def(
          "recover",
          [](const Ledger& l, const std::string& run, const CheckOptions& check) {
            return text_of(l.recover(run, check));
          },
          Unlocked())
      .def("revoke", &Ledger::revoke, Unlocked())
      .def("backup", &Ledger::backup, Unlocked())
      .def("replace_backup", &Ledger::replace_backup, Unlocked())
      .def(
          "merge",
          [](const Ledger& l, const std::vector<fs::path>& sources) {
            return l.merge(sources).dump();
          },
          Unlocked());
  bind_reports(ledger);
}

}  // namespace runlock::python
